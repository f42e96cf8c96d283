"""Whether a cluster job that ended unfinished is submitted again, and with how much memory."""

import re
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from likecase.core.errors import ERROR_PREFIX
from likecase.core.files import write_json
from likecase.engine.artefacts.record import RESULTS, Record

OUT_OF_MEMORY = re.compile(r"oom.kill|[Ee]xceeded .*memory limit|(?<!OutOf)MemoryError")
STOPPED_BY_SLURM = {"TIMEOUT": "met its time limit", "PREEMPTED": "was preempted", "NODE_FAIL": "lost its node"}
LAST_WORDS = {"TIMEOUT": "DUE TO TIME LIMIT", "PREEMPTED": "DUE TO PREEMPTION", "NODE_FAIL": "DUE TO NODE FAILURE"}


class Attempts(BaseModel):
    """One job's submissions so far. They are kept in a file, since a job may outlast many drivers."""

    saved: tuple[int, int] = (0, 0)
    """The mark of its saved work at the last submission."""
    fruitless: int = 0
    """The submissions since it last saved any work."""
    memory: int = 1
    """What the profile's memory is multiplied by."""

    @classmethod
    def of(cls, job: Record) -> Self:
        return cls.model_validate_json(_file(job).read_bytes()) if _file(job).exists() else cls()

    def is_stuck(self, job: Record, retries: int) -> bool:
        return self.fruitless > retries and saved_work(job) == self.saved

    def count(self, job: Record) -> None:
        """Notes one more submission."""
        before, self.saved = self.saved, saved_work(job)
        self.fruitless = self.fruitless + 1 if self.saved == before else 1
        write_json(_file(job), self.model_dump())

    def judge(self, job: Record, state: str, log: str, retries: int) -> tuple[bool, str]:
        """Whether to submit the job again, and what to tell the user, which is nothing where its own log says it.

        `state` is SLURM's, and empty if SLURM has forgotten the job. `log` holds what the job and SLURM said.
        """
        state = state or next((name for name, words in LAST_WORDS.items() if words in log), "")
        stuck, tries = self.is_stuck(job, retries), f"It saved no work in {self.fruitless} attempts"
        if what := STOPPED_BY_SLURM.get(state):
            remedy = ": give its rule more time in the profile" if state == "TIMEOUT" else ""
            return not stuck, f"{what}. {tries}{remedy}" if stuck else what
        if state == "OUT_OF_MEMORY" or OUT_OF_MEMORY.search(log):
            if stuck:
                return False, f"ran out of memory. {tries}: give its rule more memory in the profile"
            self.memory = min(self.memory, retries) + 1
            write_json(_file(job), self.model_dump())
            return True, f"ran out of memory, and gets {self.memory} times its share"
        if state == "CANCELLED":
            return False, "was cancelled"
        if stuck or (f"\n{ERROR_PREFIX}" in log and saved_work(job) == self.saved):
            return False, ""
        return True, "left no result that this run can use" if state == "COMPLETED" else "failed"


def saved_work(job: Record) -> tuple[int, int]:
    """A mark that changes whenever the job keeps something to resume from, in its scratch folder or its cache."""
    kept = (path.stat().st_mtime_ns for path in (RESULTS / "scratch" / job.folder).glob("[!.]*"))
    cache = job.context.get("cache")
    return max(kept, default=0), len(list((RESULTS / cache).rglob("[!.]*.json"))) if cache else 0


def forget_attempts(job: Record) -> None:
    _file(job).unlink(missing_ok=True)


def _file(job: Record) -> Path:
    return Path(".snakemake/attempts", f"{job.folder.replace('/', '.')}.json")
