"""Follows a run through Snakemake's events and its jobs' logs, and keeps the status file and a display up to date.

Snakemake sees only as far as the next checkpoint, so the jobs to count come from the plan.
"""

import atexit
import logging
import platform
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Protocol

from likecase.core.files import write_json
from likecase.engine.artefacts.record import RESULTS, now, read_record
from likecase.engine.progress.cost import Estimator
from likecase.engine.progress.job_log import JobLog, cause
from likecase.engine.progress.status import HEARTBEAT_SECONDS, STATUS, JobStatus, Status, read_status

POLL_SECONDS = 0.5
LONG_PLANNING_SECONDS = 60


class Display(Protocol):
    def show_plan(self, reasons: list[str], cost: list[str]) -> None: ...
    def show_status(self, status: Status) -> None: ...
    def show_message(self, job: JobStatus, text: str) -> None: ...
    def show_ending(self, job: JobStatus, status: Status) -> None: ...
    def on_close(self, callback: Callable[[], None]) -> None: ...


DISPLAY: ContextVar[Display | None] = ContextVar("display", default=None)
"""Set by `likecase run`. Under plain Snakemake there is none."""


class Monitor(logging.Filter):
    """A filter on Snakemake's log that lets all pass."""

    def __init__(self, display: Display | None, *, on_cluster: bool) -> None:
        super().__init__()
        self.status, self.display, self.on_cluster = Status(host=platform.node(), started=now()), display, on_cluster
        self._results = RESULTS.absolute()
        self._estimator: Estimator | None = None
        self._folders: dict[int, str] = {}
        self._logs: dict[str, JobLog] = {}
        self._began: dict[str, float] = {}
        self._adopted: set[str] = set()
        self._expected: dict[str, tuple[float, list[str]]] = {}
        """The seconds and the parents of each job that is likely to run."""
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._complete, self._changed, self._due = False, False, time.monotonic() + LONG_PLANNING_SECONDS
        threading.Thread(target=self._follow, daemon=True).start()
        (display.on_close if display else atexit.register)(self.close)

    def expect(self, estimator: Estimator, folders: Iterable[str]) -> None:
        """Adds these jobs and what they need. A new plan's estimator replaces the jobs that the old plan left."""
        with self._lock:
            planner, jobs = estimator.planner, self.status.jobs
            if estimator is not self._estimator:
                self._estimator, self._expected = estimator, {}
                jobs = self.status.jobs = {folder: job for folder, job in jobs.items() if job.state != "waiting"}
            if new := [folder for folder in folders if folder in planner.pending and folder not in jobs]:
                for folder in estimator.pending(new):
                    jobs.setdefault(folder, JobStatus(label=planner.label(folder)))
                self._changed = True

    def adopt(self, folder: str) -> None:
        """Says that the job which Snakemake names next was submitted by an earlier run, and has its log already."""
        self._adopted.add(folder)

    def filter(self, record: logging.LogRecord) -> bool:
        details = vars(record)
        event, number = str(details.get("event")), details.get("jobid", details.get("job_id"))
        with self._lock:
            if event == "job_info":
                self._submitted(details)
            elif event in ("job_finished", "job_error") and number in self._folders:
                self._ended(self._folders.pop(number), details if event == "job_error" else None)
            elif event == "job_error" and details["rule_name"].endswith("await_parents"):
                self.status.error = cause(details["rule_name"], details["log"])
            elif event == "progress":
                self._complete = details["done"] >= details["total"]
        return True

    def close(self) -> None:
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            status, counts = self.status, self.status.counts
            finished = self._complete or (self._estimator and counts["done"] == len(status.jobs))
            status.state = "failed" if counts["failed"] or status.error else "finished" if finished else "stopped"
            if status.state == "finished":
                status.jobs = {folder: job for folder, job in status.jobs.items() if job.state == "done"}
            # A run with nothing to do changes no file, unless that would leave an earlier failure as the last word.
            last = read_status(self._results)
            if status.jobs or status.updated or (finished and last and last.state != "finished"):
                self._write()

    def _submitted(self, details: dict[str, Any]) -> None:
        made = self._estimator.planner.made if self._estimator else {}
        folder = made.get(next(iter(details["output"]), "").removesuffix(" (update)"), "")
        if job := self.status.jobs.get(folder):
            job.state, job.log, job.doing, job.seconds = "queued", str(next(iter(details["log"]), "")), "", 0
            self._folders[details["jobid"]], self._logs[folder] = folder, JobLog(Path(job.log))
            # The job has started once its log is there, which an earlier attempt's must not suggest.
            if folder not in self._adopted:
                with suppress(OSError):
                    Path(job.log).unlink()
            self._adopted.discard(folder)
            self._began.pop(folder, None)
            self._changed = True

    def _ended(self, folder: str, error: dict[str, Any] | None) -> None:
        job = self.status.jobs[folder]
        self._read(folder)
        del self._logs[folder]
        self._began.pop(folder, None)
        job.state, job.doing = ("failed", cause(error["rule_name"], error["log"])) if error else ("done", "")
        if self._estimator and not error and (record := read_record(RESULTS / folder)):
            job.seconds = record.seconds
            self._estimator.learn(record)
        self._changed = True
        if self.display:
            self.display.show_ending(job, self.status)

    def _read(self, folder: str) -> None:
        job, log = self.status.jobs[folder], self._logs[folder]
        if job.state == "queued" and log.path.is_file():
            job.state, self._began[folder], self._changed = "running", time.monotonic(), True
        for text in log.messages():
            if self.display:
                self.display.show_message(job, text)
        job.doing, job.seconds = log.progress, time.monotonic() - self._began[folder] if folder in self._began else 0

    def _estimate(self, estimator: Estimator) -> None:
        planned, jobs = estimator.planner.plan.jobs, self.status.jobs
        open_jobs = (folder for folder in planned if folder in jobs and jobs[folder].state != "done")
        self._expected = {
            folder: (estimator.job(folder)[0].seconds, [parent.folder for parent in planned[folder].parents.values()])
            for folder in estimator.likely(open_jobs)
        }

    def _count_down(self) -> None:
        """One machine works through the jobs one by one, and a cluster takes as long as their longest chain."""
        ends: dict[str, float] = {}
        for folder, (seconds, parents) in self._expected.items():
            said = self._logs[folder].seconds_left if folder in self._logs else None
            left = max(seconds - self.status.jobs[folder].seconds, 0) if said is None else said
            ends[folder] = left + max((ends.get(parent, 0) for parent in parents if self.on_cluster), default=0)
        self.status.seconds_left = max(ends.values(), default=0) if self.on_cluster else sum(ends.values())

    def _follow(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with self._lock:
                if not self._closed.is_set():
                    self._refresh()

    def _refresh(self) -> None:
        for folder in self._logs:
            self._read(folder)
        if self._changed and self._estimator:
            self._estimate(self._estimator)
        self._count_down()
        if self._changed or time.monotonic() >= self._due:
            self._write()
        if self.display and self.status.jobs:
            self.display.show_status(self.status)

    def _write(self) -> None:
        self.status.updated, self._changed, self._due = now(), False, time.monotonic() + HEARTBEAT_SECONDS
        # A full disk is for the jobs to report.
        with suppress(OSError):
            write_json(self._results / STATUS, self.status.model_dump())
