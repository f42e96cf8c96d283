"""Says why a run failed. Snakemake itself returns only whether it did."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from likecase.engine.artefacts.record import RESULTS
from likecase.engine.jobs.launch import ERROR_PREFIX
from likecase.engine.progress.job_log import cause

RESUME = "Run the same command again to go on: what is finished is kept."
NEARLY_FULL = 10**7
JOBS_SHOWN = 5


class Failures(logging.Filter):
    """Notes the failures that pass through Snakemake's log."""

    def __init__(self) -> None:
        super().__init__()
        self.stop = ""
        self.jobs: dict[int, tuple[str, list[str]]] = {}
        """The rule and the logs of each job whose last attempt failed."""
        self.first_error = ""

    def filter(self, record: logging.LogRecord) -> bool:
        details = vars(record)
        event = str(details.get("event"))
        # The scheduler logs a line while it swallows either of these two exceptions.
        caught = sys.exception()
        if isinstance(caught, KeyboardInterrupt):
            self.stop = f"The run was interrupted. {RESUME}"
        elif isinstance(caught, SystemExit) and isinstance(caught.code, str):
            self.stop = caught.code.removeprefix(ERROR_PREFIX)
        elif str(record.msg).startswith("Will exit after finishing"):
            self.stop = f"The run was told to stop (SIGTERM), as at a time limit. {RESUME}"
        elif event == "job_error":
            self.jobs[details["jobid"]] = details["rule_name"], details["log"]
        elif event == "job_finished":
            self.jobs.pop(details["job_id"], None)
        elif record.levelno >= logging.ERROR:
            self.first_error = self.first_error or record.getMessage().strip()
        return True

    def cause(self) -> str:
        causes = list(dict.fromkeys(cause(rule, logs) for rule, logs in self.jobs.values()))[:JOBS_SHOWN]
        lines = (
            [self.stop]
            if self.stop
            else causes or [self.first_error or "The run failed. .snakemake/log holds Snakemake's log."]
        )
        # On a full disk, a job cannot write its cause into its log.
        if RESULTS.exists() and (free := shutil.disk_usage(RESULTS).free) < NEARLY_FULL:
            lines.append(f"No space left for {RESULTS.absolute()} ({free / 1e6:.1f} MB). Free some. {RESUME}")
        return "\n".join(lines)


@contextmanager
def watch_failures() -> Iterator[Failures]:
    from snakemake.logging import logger

    logger.addFilter(failures := Failures())
    try:
        yield failures
    finally:
        logger.removeFilter(failures)
