"""`likecase review`: a blinded comparison of two systems by human readers."""

import os
import secrets
import socket
import stat
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from likecase import NOTICE
from likecase.core.errors import UserError
from likecase.review.export import rating_table, summarise, write_table
from likecase.review.locate import Request, find_study, resume_study, start_study
from likecase.review.server import LOOPBACK, build_app, listen, serve
from likecase.review.study import Study


def review(
    experiment: Annotated[str | None, Option(help="Whose drafts are rated: NAME, or NAME/POINT in a sweep.")] = None,
    systems: Annotated[
        tuple[str, str] | None, Option(metavar="FIRST SECOND", help="Two rows of its table, such as copy random.")
    ] = None,
    cases: Annotated[int | None, Option(min=1, max=1000, help="How many cases to draw; 20 by default.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the sample of cases; 0 by default.")] = None,
    protocol: Annotated[str | None, Option(help="By default the table's first.")] = None,
    study: Annotated[
        Path | None, Option(dir_okay=False, help="The study's SQLite file; by default one in ./reviews.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port on 127.0.0.1; 0 takes a free one.")] = 0,
    export: Annotated[
        Path | None, Option(dir_okay=False, help="Do not serve: unblind the ratings into this .csv file.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --export replace files that exist.")] = False,
    results: Annotated[Path, Option(help="The results folder. Only a new study reads it.")] = Path("results"),
) -> None:
    if export and export.suffix.lower() != ".csv":
        raise UserError(f"--export names the table to write, so {export} must end in .csv. --study names the study.")
    request = Request(experiment, systems, protocol, cases, seed)
    path = study or find_study(request)
    if path and path.exists():
        opened = resume_study(path, request)
        print(f"Study {path}: {len(opened.case_ids)} cases, with the drafts as they were at {opened.created_at}.")
    elif export:
        raise UserError(f"There is no study {f'at {path}' if path else 'in ./reviews'}. Name one with --study.")
    else:
        opened = start_study(path, request, results)
        print(f"New study {opened.path}: {len(opened.case_ids)} cases.")
        if len(opened.case_ids) < opened.plan.cases:
            print(f"That is fewer than {opened.plan.cases}: the experiment has no more independent cases.")
    print(NOTICE)
    if export:
        _export(opened, export, overwrite)
    else:
        _serve(opened, port)


def _serve(study: Study, port: int) -> None:
    token = secrets.token_urlsafe(24)
    app = build_app(study, token)
    with listen(port) as listener:
        port = listener.getsockname()[1]
        _keep_output_private()
        print(f"\n    http://{LOOPBACK}:{port}/{token}/\n")
        print("Give this link to the readers alone. It works until you stop the server with Ctrl+C.")
        print(f"From another computer, first run: ssh -N -L {port}:{LOOPBACK}:{port} {socket.gethostname()}")
        sys.stdout.flush()
        serve(app, listener)


def _keep_output_private() -> None:
    """Output sent to a file, by `>` or by a batch job, would show the token to every user of the node."""
    output = sys.stdout.fileno()
    mode = os.fstat(output).st_mode
    if stat.S_ISREG(mode) and mode & 0o077:
        try:
            os.fchmod(output, 0o600)
        except OSError as error:
            raise UserError("Others could read the link in the file that output goes to. Send it elsewhere.") from error
        print("This file holds the link, so only you can read it now.")


def _export(study: Study, path: Path, overwrite: bool) -> None:
    ratings = rating_table(study)
    summary = summarise(ratings, study.plan.systems)
    beside = path.with_stem(f"{path.stem}-summary")
    if not overwrite and (taken := [str(file) for file in (path, beside) if file.exists()]):
        raise UserError(f"--export would replace {' and '.join(taken)}. Name another file, or add --overwrite.")
    write_table(ratings, path)
    write_table(summary, beside)
    print("\nfirst: {}, second: {}".format(*study.plan.systems))
    shown = summary.drop(columns=["first", "second", "p", "pairs", "unpaired", "exact_agreement"])
    shown = shown.rename(columns={"first_mean": "first", "second_mean": "second"})
    print(
        shown.to_string(index=False, na_rep="-", float_format="{:.2f}".format, formatters={"p_holm": "{:.2g}".format})
    )
    print(f"\nWrote {path} and {beside}.")
