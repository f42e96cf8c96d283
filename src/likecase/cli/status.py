"""`likecase status`."""

from pathlib import Path
from typing import Annotated

import typer

from likecase.cli.options import Results
from likecase.core.errors import UserError
from likecase.core.wording import duration, local_time
from likecase.engine.progress.status import GO_ON, read_status

JOBS_LISTED = 20


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print every job's state as JSON.")] = False,
    results: Results = Path("results"),
) -> None:
    if (found := read_status(results)) is None:
        raise UserError(f"No run has left its status in {results} yet.")
    if as_json:
        print(found.model_dump_json(indent=1))
        return
    ended = local_time(found.updated)
    states = {
        "running": "is running." if found.jobs else "is still planning.",
        "finished": f"finished at {ended}.",
        "failed": f"failed at {ended}.",
        "stopped": f"was stopped at {ended}. {GO_ON}",
        "silent": f"has been silent for {duration(found.age)}: its driver was killed, or is suspended or requeued. "
        "Unless `squeue` lists it, run the same command again to go on.",
    }
    print(f"The run of {local_time(found.started)} on {found.host} {states[found.state]}")
    if found.jobs:
        print(found.summary)
    for state in ("running", "queued", "failed"):
        jobs = [job for job in found.jobs.values() if job.state == state]
        word = state if found.state == "running" or state == "failed" else f"was {state}"
        for job in jobs[:JOBS_LISTED]:
            print(f"  {word}  {job.line}".replace("\n", "\n    "))
            if state == "failed":
                print(f"    {job.log}")
        if jobs[JOBS_LISTED:]:
            print(f"  ...and {len(jobs[JOBS_LISTED:])} more")
    if found.error:
        print(found.error)
