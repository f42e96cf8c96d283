"""The state of the last run, in a file that its driver keeps fresh and that any machine can read."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from likecase.engine.artefacts.record import read_record

STATUS = "runs/status.json"
HEARTBEAT_SECONDS = 10
SILENT_SECONDS = 120
"""After this a driver counts as gone. A network file system may show a new file a minute late."""

State = Literal["done", "running", "queued", "waiting", "failed"]
"""A `queued` job is submitted and has not started. One that is `waiting` lacks its inputs or a free core."""


class JobStatus(BaseModel):
    label: str
    state: State = "waiting"
    log: str = ""
    seconds: float = 0
    doing: str = ""
    """Its last word of progress, or why it failed."""


class Status(BaseModel):
    host: str
    started: str
    updated: str = ""
    state: Literal["running", "finished", "failed", "stopped", "silent"] = "running"
    jobs: dict[str, JobStatus] = {}
    """By folder."""
    error: str = ""
    """A cause that is no job's own, such as a refusal after the cohort was built."""
    seconds_left: float = 0
    """Of work: a cluster's queue comes on top."""

    @property
    def counts(self) -> Counter[State]:
        return Counter(job.state for job in self.jobs.values())

    @property
    def age(self) -> float:
        return (datetime.now(UTC) - datetime.fromisoformat(self.updated)).total_seconds()


def read_status(results: Path) -> Status | None:
    try:
        status = Status.model_validate_json((results / STATUS).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    if status.state == "running" and status.age > SILENT_SECONDS:
        status.state = "silent"
    # A job on a cluster can outlive its driver.
    for folder, job in status.jobs.items() if status.state != "running" else ():
        if job.state in ("running", "queued") and (record := read_record(results / folder)):
            job.state = "done" if record.started >= status.started else job.state
    return status


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 100 * 60 else f"{seconds / 3600:.1f} h"
