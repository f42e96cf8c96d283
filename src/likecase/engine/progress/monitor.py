"""Follows a run through its jobs' starts, ends and logs, and keeps the status file and any display up to date.

Snakemake sees only as far as the next checkpoint, so the jobs to count come from the plan.
"""

import platform
import shutil
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from likecase.core.files import write_json
from likecase.engine.artefacts.record import RESULTS, now
from likecase.engine.progress.cost import Estimator
from likecase.engine.progress.display import Display
from likecase.engine.progress.job_log import JobLog, cause
from likecase.engine.progress.status import GO_ON, HEARTBEAT_SECONDS, STATUS, JobStatus, Status, read_status

POLL_SECONDS = 0.5
LONG_PLANNING_SECONDS = 60
NEARLY_FULL_BYTES = 10**7
CAUSES_SHOWN = 5


class Monitor(ExitStack):
    """It is also the stack of all that must be closed when the run ends. Jobs come with Snakemake's numbers."""

    def __init__(self, display: Display | None = None) -> None:
        super().__init__()
        self.status, self.display = Status(host=platform.node(), started=now()), display
        self.stop = ""
        """Why the run was told to stop, if it was."""
        self.other_error = ""
        """The first error of Snakemake's own."""
        self.experiments: list[str] = []
        """Those that the config runs."""
        self.complete = False
        """Whether Snakemake has counted all its jobs as done."""
        self._failures: dict[int, tuple[str, list[str]]] = {}
        """The rule and the logs of each job whose last attempt failed."""
        self._estimator: Estimator | None = None
        self._folders: dict[int, str] = {}
        self._logs: dict[str, JobLog] = {}
        self._began: dict[str, float] = {}
        self._expected: dict[str, tuple[float, list[str]]] = {}
        """The seconds and the parents of each job that is likely to run."""
        self._lock, self._closed, self._due = threading.RLock(), threading.Event(), 0.0

    def start(self, *, on_cluster: bool) -> None:
        """Begins to keep the status file, which only a real run may do."""
        self._on_cluster, self._results = on_cluster, RESULTS.absolute()
        self._due = time.monotonic() + LONG_PLANNING_SECONDS
        threading.Thread(target=self._follow, daemon=True).start()
        self.callback(self._finish)

    def expect(self, estimator: Estimator, folders: Iterable[str]) -> None:
        """Adds these jobs and what they need. A new plan's estimator replaces the jobs that the old plan left."""
        with self._lock:
            planner, jobs = estimator.planner, self.status.jobs
            if estimator is not self._estimator:
                self._estimator, self._expected = estimator, {}
                jobs = self.status.jobs = {folder: job for folder, job in jobs.items() if job.state != "waiting"}
            if new := [folder for folder in folders if folder in planner.pending and folder not in jobs]:
                for folder in planner.to_make(new):
                    jobs.setdefault(folder, JobStatus(label=planner.label(folder)))
                for folder in estimator.likely(new):
                    parents = [parent.folder for parent in planner.plan.jobs[folder].parents.values()]
                    self._expected.setdefault(folder, (estimator.job(folder)[0].seconds, parents))
                self._due = 0

    def submitted(self, number: int, output: str, log: str) -> None:
        with self._lock:
            folder = self._estimator.planner.job_of.get(output, "") if self._estimator else ""
            if job := self.status.jobs.get(folder):
                job.state, job.log, job.doing, job.seconds, self._due = "queued", log, "", 0, 0
                self._folders[number], self._logs[folder] = folder, JobLog(Path(log))

    def ended(self, number: int, failure: tuple[str, list[str]] | None = None) -> None:
        """Notes that a job has finished, or with its rule and logs that it has failed."""
        with self._lock:
            self._failures.pop(number, None)
            self._failures |= {number: failure} if failure else {}
            if folder := self._folders.pop(number, None):
                job = self._read(folder)
                del self._logs[folder]
                self._began.pop(folder, None)
                job.state, job.doing = ("failed", cause(*failure)) if failure else ("done", "")
                self._due = 0
                if self.display and not self.stop:
                    self.display.show_ending(job, self.status)

    def why_it_failed(self) -> str:
        causes = list(dict.fromkeys(cause(*failure) for failure in self._failures.values()))[:CAUSES_SHOWN]
        known = self.status.error or self.stop or "\n".join(causes) or self.other_error
        lines = [known or "The run failed. .snakemake/log holds Snakemake's log."]
        # On a full disk, a job cannot write its cause into its log.
        if RESULTS.exists() and (free := shutil.disk_usage(RESULTS).free) < NEARLY_FULL_BYTES:
            lines.append(f"No space left for {RESULTS.absolute()} ({free / 1e6:.1f} MB). Free some. {GO_ON}")
        return "\n".join(lines)

    def _finish(self) -> None:
        with self._lock:
            self._closed.set()
            status = self.status
            # A signal to the run also ends its jobs, which then leave no cause of their own.
            for job in status.jobs.values() if self.stop else ():
                if job.state == "failed" and not JobLog(Path(job.log)).own_cause():
                    job.state, job.doing = "running", ""
            finished = self.complete or (self._estimator and status.counts["done"] == len(status.jobs))
            failed = status.error or (self._failures and not self.stop)
            status.state = "failed" if failed else "finished" if finished else "stopped"
            if status.state == "finished":
                status.jobs = {folder: job for folder, job in status.jobs.items() if job.state == "done"}
            # A run with nothing to do changes no file, unless that would leave an earlier failure as the last word.
            last = read_status(self._results)
            if status.jobs or status.updated or (finished and last and last.state != "finished"):
                self._write()

    def _read(self, folder: str) -> JobStatus:
        """Takes in what is new in a job's log. The job has started once that log is there."""
        job, log = self.status.jobs[folder], self._logs[folder]
        if job.state == "queued" and log.path.is_file():
            job.state, self._began[folder], self._due = "running", time.monotonic(), 0
        for text in log.messages():
            if self.display:
                self.display.show_message(job, text)
        job.doing, job.seconds = log.progress, time.monotonic() - self._began.get(folder, time.monotonic())
        return job

    def _seconds_left(self) -> float:
        """One machine works through the jobs one by one, and a cluster takes as long as their longest chain."""
        ends: dict[str, float] = {}
        for folder, (seconds, parents) in self._expected.items():
            job, said = self.status.jobs[folder], self._logs[folder].seconds_left if folder in self._logs else None
            left = 0 if job.state == "done" else max(seconds - job.seconds, 0) if said is None else said
            ends[folder] = left + max((ends.get(parent, 0) for parent in parents if self._on_cluster), default=0)
        return max(ends.values(), default=0) if self._on_cluster else sum(ends.values())

    def _follow(self) -> None:
        while not self._closed.wait(POLL_SECONDS):
            with self._lock:
                if self._closed.is_set():
                    return
                for folder in self._logs:
                    self._read(folder)
                self.status.seconds_left = self._seconds_left()
                if time.monotonic() >= self._due:
                    self._write()
                if self.display and self.status.jobs:
                    self.display.show_status(self.status)

    def _write(self) -> None:
        self.status.updated, self._due = now(), time.monotonic() + HEARTBEAT_SECONDS
        # A full disk is for the jobs to report.
        with suppress(OSError):
            write_json(self._results / STATUS, self.status.model_dump())
