"""`python -m likecase.artefacts.launch MARKER THREADS` runs the frozen plan's job for MARKER's folder."""

import errno
import gc
import logging
import os
import runpy
import shutil
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from likecase.artefacts.job import Job
from likecase.artefacts.locks import holding
from likecase.artefacts.machine import describe_machine, peak_memory_mb
from likecase.artefacts.record import MARKER, File, Record, files_in, finished
from likecase.artefacts.spec import FOLDERS, RESULTS, Plan, Spec
from likecase.core.errors import UserError
from likecase.core.files import sync
from likecase.core.home import HOME

log = logging.getLogger("likecase")
RUN_VARIABLE = "LIKECASE_RUN"
ERROR_PREFIX = "Error: "
FULL_COLLECTION_EVERY = 300
ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # By default OpenMP threads spin while they wait, which slows a job tenfold when others share its cores.
    "GOMP_SPINCOUNT": "3000",
}


def frozen_plan() -> Plan:
    return Plan.model_validate_json(Path(os.environ[RUN_VARIABLE], "plan.json").read_bytes())


def launch(plan: Plan, folder: str, threads: int) -> None:
    with holding(RESULTS, folder):
        if not plan.current(plan.jobs[folder]):
            _make(plan.jobs[folder], threads)
        (RESULTS / folder / MARKER).touch()


def call_script(job: Job) -> None:
    runpy.run_path(str(HOME / "workflow/scripts" / f"{job.spec.rule}.py"))["main"](job)


def _make(spec: Spec, threads: int) -> None:
    final = RESULTS / spec.folder
    job = Job(spec, final.with_name(f".{final.name}.part"), threads)
    old = final.with_name(f".{final.name}.old.part")
    for leftover in (job.out, old):
        shutil.rmtree(leftover, ignore_errors=True)
    job.out.mkdir(parents=True)
    started, clock = datetime.now(UTC), time.monotonic()
    try:
        parents = {
            role: parent.model_copy(update={"content": _content_of(parent.folder)})
            for role, parent in spec.parents.items()
        }
        call_script(job)
        for name in files_in(job.out):
            sync(job.out / name)
        Record(
            **spec.model_dump(exclude={"parents"}),
            parents=parents,
            files={name: File.at(job.out / name) for name in files_in(job.out)},
            published={name: File.at(RESULTS / name) for name in job.published},
            notes=job.notes,
            machine=describe_machine(threads),
            run=Path(os.environ[RUN_VARIABLE]).name,
            started=started.isoformat(timespec="microseconds"),
            seconds=round(time.monotonic() - clock, 1),
            peak_memory_mb=peak_memory_mb(),
        ).write(job.out)
        if final.exists():
            final.rename(old)
        job.out.rename(final)
        shutil.rmtree(job.scratch)
    finally:
        for leftover in (job.out, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _content_of(folder: str) -> str:
    record = finished(RESULTS, folder)
    if record is None:
        raise UserError(f"{RESULTS / folder} is missing or damaged. Run the same command again to remake it.")
    return record.content


def show_log() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)


def set_environment(progress_bars: bool = False) -> None:
    """Call it before torch or the hub is imported."""
    for name, value in (ENVIRONMENT | ({} if progress_bars else {"HF_HUB_DISABLE_PROGRESS_BARS": "1"})).items():
        os.environ.setdefault(name, value)


def collect_less() -> None:
    """Importing torch and transformers makes a million lasting objects, which each full collection would walk again."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, FULL_COLLECTION_EVERY)


def main() -> None:
    collect_less()
    folder = Path(sys.argv[1]).parent.relative_to(RESULTS).as_posix()
    set_environment(progress_bars=folder.startswith(FOLDERS["fetch_model"]))
    show_log()
    try:
        launch(frozen_plan(), folder, int(sys.argv[2]))
    except UserError as error:
        sys.exit(f"\n{ERROR_PREFIX}{error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"\n{ERROR_PREFIX}The disk is full. Free some space and run the same command again: nothing is lost.")


if __name__ == "__main__":
    main()
