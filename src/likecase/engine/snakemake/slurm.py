"""Snakemake's SLURM executor, for a run that outlasts its queue's limits and its own driver.

All jobs of a results folder share one name in SLURM, by which a new driver finds those that an earlier one left.
"""

import os
import shlex
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import snakemake_executor_plugin_slurm as plugin
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from likecase.core.errors import ERROR_PREFIX
from likecase.core.hashing import digest
from likecase.engine.artefacts.record import RESULTS, Record
from likecase.engine.jobs.attempts import Attempts, forget_attempts
from likecase.engine.jobs.gpus import gpu_flags
from likecase.engine.jobs.launch import is_made
from likecase.engine.planning.frozen import Plan
from likecase.engine.planning.run import Run

ENDED = {"", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED"}
ENDED |= {"NODE_FAIL", "BOOT_FAIL", "DEADLINE"}
SECONDS_BETWEEN_QUERIES = 20
# The plugin's own refuses a hyphen, as in a100-80gb, which SLURM and so the doctor accept.
plugin.set_gres_string = lambda job: f" {shlex.join(gpu_flags(job.resources))}"


class Listed(NamedTuple):
    state: str = ""
    comment: str = ""


class Executor(plugin.Executor):
    """Follows the plan's jobs itself. A user's own rules, and jobs sent to another cluster, are left to the plugin."""

    run: Run

    @classmethod
    def of(cls, run: Run) -> type:
        """A subclass that knows the run, since Snakemake takes a class and makes the executor itself."""
        return type(cls.__name__, (cls,), {"run": run})

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._ours: dict[Any, tuple[Plan, Record]] = {}
        _clear_environment()
        super().__init__(workflow, logger)
        prefix = workflow.executor_settings.jobname_prefix or "likecase"
        self.run_uuid = f"{prefix}-{digest(str(RESULTS.resolve()))[:12]}"
        logger.info(f"In SLURM, this folder's jobs are named {self.run_uuid}.")

    def run_jobs(self, jobs: list[Any]) -> None:
        live = {listed.comment: number for number, listed in self._queue().items() if listed.state not in ENDED}
        plan = self.run.planner.plan
        folders = plan.folder_of_output()
        for job in jobs:
            elsewhere = any(job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
            if not (job.is_group() or elsewhere) and (folder := folders.get(next(iter(job.output), ""))):
                self._ours[job] = plan, plan.jobs[folder]
        super().run_jobs([job for job in jobs if job not in self._ours or self._needs_submitting(job, live)])

    def _needs_submitting(self, job: Any, live: dict[str, str]) -> bool:
        """Otherwise it adopts the job from an earlier driver, or reports how it ended while no driver was there."""
        plan, record = self._ours[job]
        rule, wildcards, attempts = f"rule_{job.name}", plugin.get_job_wildcards(job), Attempts.of(record)
        number = live.get(f"{rule}_wildcards_{wildcards}" if wildcards else rule)
        if not (number or is_made(plan, record.folder) or attempts.is_stuck(record, job.restart_times)):
            attempts.count(record)
            job.attempt = attempts.memory
            # The job counts as started once its log is there, which an earlier attempt's must not suggest.
            for log in job.log:
                Path(log).unlink(missing_ok=True)
            return True
        self.run_job_pre(job)
        if number:
            self.logger.info(f"Adopting SLURM job {number} from an earlier run: {record.rule} {record.name}.")
            details = {"slurm_logfile": self.slurm_logdir / rule / wildcards / f"{number}.log", "adopted": True}
            self.report_job_submission(SubmittedJobInfo(job, number, details))
        else:
            self._conclude(SubmittedJobInfo(job), "")
        return False

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        """Asks `squeue` about our jobs. Unlike `sacct`, it shows a job that is still dying and so holds its lock."""
        ours = [info for info in active_jobs if info.job in self._ours]
        async for info in super().check_active_jobs([info for info in active_jobs if info.job not in self._ours]):
            yield info
        queue = self._queue() if ours else {}
        for info in ours:
            if (state := queue.get(str(info.external_jobid), Listed()).state) in ENDED:
                self._conclude(info, state)
            else:
                yield info

    def report_job_error(self, job_info: SubmittedJobInfo, msg: str = "", **details: Any) -> None:
        """For one of our jobs, the plugin calls this only if `sbatch` failed."""
        if job_info.job in self._ours:
            self._conclude(job_info, "", msg.partition("\n    sbatch call")[0])
        else:
            super().report_job_error(job_info, msg, **details)

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        super().cancel_jobs(active_jobs)
        for _, record in self._ours.values():
            forget_attempts(record)

    def _conclude(self, info: SubmittedJobInfo, state: str, refusal: str = "") -> None:
        """Tells Snakemake that a job has succeeded, is to be submitted again, or has failed for good."""
        job: Any = info.job
        (plan, record), details = self._ours[job], info.aux or {}
        slurm_log = details.get("slurm_logfile")
        # An adopted job ran an earlier plan, perhaps with other code.
        if (state == "COMPLETED" and "adopted" not in details) or is_made(plan, record.folder):
            forget_attempts(record)
            if slurm_log and not self.workflow.executor_settings.keep_successful_logs:
                slurm_log.unlink(missing_ok=True)
            self.report_job_success(info)
            return
        logs = [path for path in map(Path, [*job.log, *filter(None, [slurm_log])]) if path.is_file()]
        said = "".join(path.read_text("utf-8", "replace") for path in logs)
        again, what = Attempts.of(record).judge(record, state, said, job.restart_times)
        what = f"was not submitted. {refusal.removesuffix('.')}" if refusal else what
        told = f"{record.rule} {record.name}{f' (SLURM job {info.external_jobid})' * bool(info.external_jobid)} {what}."
        if again:
            self.logger.warning(f"{told} Submitting it again.")
        else:
            forget_attempts(record)
            for log in job.log if what else ():
                _add_cause(Path(log), told)
            job.log_error(f"SLURM's log is {slurm_log}." if slurm_log else None)
        # Snakemake starts a failed job again if its attempt is within `restart_times`. The setter would drop resources.
        job._attempt = 0 if again else job.restart_times + 1
        self.workflow.scheduler.error_callback(job)

    def _queue(self) -> dict[str, Listed]:
        """This folder's jobs, by id. Nothing is decided while SLURM is silent, since a job might then run twice."""
        command = ["squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%k"]
        while (
            done := subprocess.run([*command, f"--name={self.run_uuid}"], capture_output=True, text=True, check=False)
        ).returncode:
            self.logger.warning(f"`squeue` failed, and will be asked again: {done.stderr.strip()[-200:]}")
            time.sleep(SECONDS_BETWEEN_QUERIES)
        rows = (line.strip().split("|", 2) for line in done.stdout.splitlines() if "|" in line)
        return {number: Listed(*rest) for number, *rest in rows}


def _clear_environment() -> None:
    """Drops the user's filters for `squeue`, which would hide our jobs, and what describes the driver's own job.

    The plugin would drop SLURM_CONF too, without which some sites' commands cannot find their cluster.
    """
    unwanted = ("SQUEUE_", "SLURM_") if "SLURM_JOB_ID" in os.environ else ("SQUEUE_",)
    for name in [name for name in os.environ if name.startswith(unwanted) and not name.startswith("SLURM_CONF")]:
        del os.environ[name]


def _add_cause(log: Path, cause: str) -> None:
    """Ends a job's log as the job would have, had it known. The run's last words and its status come from there."""
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a", encoding="utf-8") as file:
            file.write(f"\n{ERROR_PREFIX}{cause}\n")
