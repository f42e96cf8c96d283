"""`python -m likecase.engine.jobs.launch SCRIPT THREADS OUTPUT...` runs the frozen plan's job for these outputs."""

import atexit
import errno
import gc
import logging
import os
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from likecase.core.errors import UserError
from likecase.core.files import atomic_write, read_json, sync, write_json
from likecase.core.hashing import digest
from likecase.engine.artefacts.history import add_entry, published_experiment
from likecase.engine.artefacts.locks import holding
from likecase.engine.artefacts.machine import describe_machine, installed, peak_memory_mb
from likecase.engine.artefacts.models import MODELS, values_of
from likecase.engine.artefacts.reasons import stands
from likecase.engine.artefacts.record import (
    RECORD,
    RESULTS,
    File,
    Record,
    all_records,
    files_in,
    finished,
    let_group_read,
    now,
)
from likecase.engine.jobs.gpus import own_gpu
from likecase.engine.jobs.job import Job, script
from likecase.engine.planning.frozen import RUN_VARIABLE, Plan, frozen_plan

log = logging.getLogger("likecase")
ERROR_PREFIX = "Error: "
FULL_COLLECTION_EVERY = 300
ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # By default OpenMP threads spin while they wait, which slows a job tenfold when others share its cores.
    "GOMP_SPINCOUNT": "3000",
    # So do those of NumPy's and SciPy's OpenBLAS. They now sleep after 2 ** 16 cycles.
    "OPENBLAS_THREAD_TIMEOUT": "16",
    # On an H100 torch prefers cuDNN's attention, which plans anew for each length of text, at about 0.4 s each.
    "TORCH_CUDNN_SDPA_DEPRIORITIZED": "1",
}
# Off a terminal, the hub counts a download's bytes only for this position.
BARS_IN_A_LOG = {"TQDM_POSITION": "-1", "TQDM_MININTERVAL": "2"}


def launch(plan: Plan, folder: str, threads: int) -> None:
    """Makes the artefact, unless a job that outlived an earlier run has made it meanwhile."""
    with holding(RESULTS, folder):
        if not is_made(plan, folder):
            with own_gpu(plan.jobs[folder].rule):
                _make(_with_contents(plan.jobs[folder]), threads, plan.outputs[folder].values())


def is_made(plan: Plan, folder: str) -> bool:
    """Whether the artefact is there, whole and as this plan wants it."""
    old = finished(RESULTS, folder)
    if not (old and all(Path(path).exists() for path in plan.outputs[folder].values())):
        return False
    try:
        job = _with_contents(plan.jobs[folder])
    except UserError:
        return False
    return old.started >= plan.started or (folder not in plan.forced and stands(old, job))


def _with_contents(planned: Record) -> Record:
    """The job with what its parents turned out to hold."""
    parents = {role: p.model_copy(update={"content": _content_of(p.folder)}) for role, p in planned.parents.items()}
    return planned.model_copy(update={"parents": parents})


def _make(record: Record, threads: int, outputs: Iterable[str]) -> None:
    final = RESULTS / record.folder
    job = Job(record, final.with_name(f".{final.name}.part"), threads)
    old = final.with_name(f".{final.name}.old.part")
    for leftover in (job.out, old):
        shutil.rmtree(leftover, ignore_errors=True)
    job.out.mkdir(parents=True)
    started, clock = now(), time.monotonic() - _seconds_spent(job.scratch)
    try:
        script(record.rule)["main"](job)
        for path in map(Path, outputs):
            if path.is_relative_to(final) and path.name != RECORD and not (job.out / path.relative_to(final)).exists():
                raise UserError(f"The script of {record.rule} did not write its output {path.name} into `job.out`.")
        for name in files_in(job.out):
            sync(job.out / name)
        made = {
            "files": {name: File.at(job.out / name) for name in files_in(job.out)},
            "published": {name: File.at(RESULTS / name) for name in job.published},
            "libraries": installed(record.libraries),
            "precision_used": job.precision,
            "notes": job.notes,
            "machine": describe_machine(threads),
            "run": Path(os.environ[RUN_VARIABLE]).name,
            "started": started,
            "seconds": round(time.monotonic() - clock, 3),
            "peak_memory_mb": peak_memory_mb(),
        }
        (record := record.model_copy(update=made)).write(job.out)
        if published_experiment(record):
            add_entry(RESULTS, all_records(RESULTS), record)
        if final.exists():
            final.rename(old)
        job.out.rename(final)
        shutil.rmtree(job.scratch)
    finally:
        for leftover in (job.out, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _seconds_spent(scratch: Path) -> float:
    """How long earlier attempts worked on what this one resumes, so that a resumed training still counts as costly."""
    clock, seconds = scratch / ".clock.json", 0.0
    if clock.exists():
        seconds = read_json(clock) + max(path.stat().st_mtime for path in scratch.rglob("*")) - clock.stat().st_mtime
    write_json(clock, seconds)
    return seconds


def _content_of(folder: str) -> str:
    record = finished(RESULTS, folder)
    if record is None:
        raise UserError(f"{RESULTS / folder} is missing or damaged. Run the same command again to remake it.")
    return record.content


def _for_the_log(error: UserError) -> str:
    """Keeps ids out of the message, which also reaches Snakemake's and SLURM's logs, and says where they are."""
    message, whole = str(error), RESULTS / "scratch/refusals" / f"{digest(str(error))[:12]}.txt"
    if not error.private:
        return message
    with atomic_write(whole) as temporary:
        temporary.write_text(f"{message}\n", encoding="utf-8")
    for part in error.private:
        message = message.replace(part, "...")
    return f"{message}\n{whole} names the cases."


class _Stamped(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return (
            f"{self.formatTime(record, '%H:%M:%S')} {'Warning: ' * (record.levelno >= logging.WARNING)}{record.message}"
        )


def show_log() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Stamped())
    logging.basicConfig(handlers=[handler])
    log.setLevel(logging.INFO)


def set_environment(progress_bars: bool = False) -> None:
    """Sets the environment that jobs run under. Call it before NumPy, torch or the hub is imported."""
    for name, value in (ENVIRONMENT | (BARS_IN_A_LOG if progress_bars and not sys.stderr.isatty() else {})).items():
        os.environ.setdefault(name, value)
    if not progress_bars:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def collect_less() -> None:
    """Importing torch and transformers makes a million lasting objects, which each full collection would walk again."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, FULL_COLLECTION_EVERY)


def exit_at_once(jobs: Iterable[Record]) -> None:
    """Ends the process without taking its objects apart one by one, which takes over a second after torch.

    It returns if one of the jobs that ran here has a plug-in, which may count on Python to close its files.
    """
    if any(values_of("function", job.settings) for job in jobs):
        return
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def main() -> None:
    collect_less()
    set_environment(progress_bars=sys.argv[3].startswith(f"{RESULTS}/{MODELS}"))
    show_log()
    try:
        plan = frozen_plan() if RUN_VARIABLE in os.environ else Plan()
        if plan.shared:
            let_group_read()
        if folder := plan.folder_of_output().get(sys.argv[3]):
            launch(plan, folder, int(sys.argv[2]))
            exit_at_once([plan.jobs[folder]])
        # With nothing planned, Snakemake may still start a finished job for a rerun trigger of its own.
        elif not Path(sys.argv[3]).exists():
            raise UserError(f"This config does not ask for {sys.argv[3]}.")
    except UserError as error:
        sys.exit(f"\n{ERROR_PREFIX}{_for_the_log(error)}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"\n{ERROR_PREFIX}The disk is full. Free some space and run the same command again: nothing is lost.")


if __name__ == "__main__":
    main()
