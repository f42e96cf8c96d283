"""`likecase status`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from likecase.cli.options import Results
from likecase.cli.wording import local_time
from likecase.core.errors import UserError

if TYPE_CHECKING:
    from likecase.engine.progress.status import JobStatus, State, Status

JOBS_LISTED = 20
GO_ON = "Run the same command again to go on."


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print every job's state as JSON.")] = False,
    results: Results = Path("results"),
) -> None:
    """Say what the last run has done, is running, has queued and failed at, wherever its driver is."""
    from likecase.engine.progress.status import duration, read_status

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
        print(summary(found))
    for state in ("running", "queued", "failed"):
        jobs = [job for job in found.jobs.values() if job.state == state]
        word = state if found.state == "running" or state == "failed" else f"was {state}"
        for job in jobs[:JOBS_LISTED]:
            print(f"  {word}  {job_line(job)}".replace("\n", "\n    "))
            if state == "failed":
                print(f"    {job.log}")
        if jobs[JOBS_LISTED:]:
            print(f"  ...and {len(jobs[JOBS_LISTED:])} more")
    if found.error:
        print(found.error)


def summary(status: "Status") -> str:
    from likecase.engine.progress.status import duration

    counts, live = status.counts, status.state == "running"
    states: list[State] = ["running", "queued", "waiting", "failed"] if live else ["failed"]
    parts = [f"{counts['done']} of {len(status.jobs)} jobs done", *(f"{counts[s]} {s}" for s in states if counts[s])]
    return ", ".join(parts) + (f"; about {duration(status.seconds_left)} left" if live else "")


def job_line(job: "JobStatus") -> str:
    from likecase.engine.progress.status import duration

    head = job.label if job.state == "queued" else f"{job.label} ({duration(job.seconds)})"
    return f"{head}: {job.doing}" if job.doing else head
