"""`likecase export`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from likecase.bundles.manifest import CARD, PROMPT
from likecase.bundles.sentences import SENTENCES
from likecase.cli.options import Experiment, Results
from likecase.core.environment import set_environment
from likecase.drafting.finished import Finished, Stale
from likecase.exporting.card import describe_trial
from likecase.exporting.export import export_system


def export(
    experiment: Experiment,
    out: Annotated[Path, typer.Option(help="A new folder for the bundle.")],
    system: Annotated[str | None, typer.Option(help="A row of its table. By default consensus, or the last.")] = None,
    stale: Annotated[Stale, typer.Option(help="`keep` accepts artefacts that were made with other code.")] = "ask",
    results: Results = Path("results"),
) -> None:
    set_environment(HF_HUB_DISABLE_PROGRESS_BARS="1")
    finished = Finished(experiment, system, results, stale)
    trial = export_system(finished, out)
    print(f"Exported `{finished.system}` to {out}, which only you can open.")
    if trial:
        print(textwrap.fill(describe_trial(trial), 100))
    print(f"Before you send it, read {out / CARD} and {out / (SENTENCES if trial else PROMPT)}.")
