"""The state of the last run, in a file that its driver keeps fresh and that any machine can read."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from likecase.core.wording import duration
from likecase.engine.artefacts.record import read_record

STATUS = "runs/status.json"
GO_ON = "Run the same command again to go on: what is finished is kept."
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

    @property
    def line(self) -> str:
        head = self.label if self.state == "queued" else f"{self.label} ({duration(self.seconds)})"
        return f"{head}: {self.doing}" if self.doing else head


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
    """The time that the remaining work takes. The wait in a cluster's queue comes on top."""

    @property
    def counts(self) -> Counter[State]:
        return Counter(job.state for job in self.jobs.values())

    @property
    def summary(self) -> str:
        counts, live = self.counts, self.state == "running"
        states: list[State] = ["running", "queued", "waiting", "failed"] if live else ["failed"]
        parts = [f"{counts['done']} of {len(self.jobs)} jobs done", *(f"{counts[s]} {s}" for s in states if counts[s])]
        return ", ".join(parts) + (f"; about {duration(self.seconds_left)} left" if live else "")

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
