"""Runs a training script once for each GPU of the job. As a module, it is one of those ranks."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from likecase.core.errors import UserError
from likecase.core.files import read_json, write_json
from likecase.engine.jobs.job import Job, script
from likecase.engine.jobs.launch import show_log
from likecase.engine.planning.frozen import frozen_plan
from likecase.models.devices import count_gpus
from likecase.training.ranks import Rank, joined, this_rank
from likecase.training.signals import Stopped, deferred_stop
from likecase.training.step import Options

FAILURE = "failure.json"
SECONDS_TO_SAVE = 120


def training_options(job: Job) -> Options:
    """How a training divides its work, from the `compute` keys in the rule's context."""
    return Options(job.context["micro_batch"], job.context["save_seconds"], job.threads)


def on_ranks(train: Callable[[Job], None]) -> Callable[[Job], None]:
    """Wraps a training's `main`. With several ranks it starts them, and each then runs the script again."""

    def main(job: Job) -> None:
        gpus = count_gpus()
        ranks = job.notes["ranks"] = job.context["ranks"] or max(gpus, 1)
        if 0 < gpus < ranks:
            raise UserError(f"`compute.training_ranks` is {ranks}, but this job has {gpus} GPUs. Remove or lower it.")
        if ranks == 1 or this_rank().total > 1:
            train(job)
        else:
            threads = max(job.threads // ranks, 1)
            run_ranks([sys.executable, "-P", "-m", __name__, job.record.folder, job.out, str(threads)], ranks, threads)

    return main


def run_ranks(command: Sequence[str | Path], count: int, threads: int) -> None:
    """Runs a program that calls `as_rank`, once for each rank. If one fails or a signal comes, all are told to stop."""
    # Snakemake sets both to all the job's threads, and torch prefers the second.
    environment = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
    if sys.platform == "linux":
        environment |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory(prefix="likecase-ranks-") as folder, deferred_stop() as stop:
        ranks = [
            subprocess.Popen([*command, str(number), str(count), folder], stdin=subprocess.PIPE, env=environment)
            for number in range(count)
        ]
        while None in (codes := [rank.poll() for rank in ranks]) and not any(codes) and not stop.is_set():
            time.sleep(0.1)
        _end(ranks)
        if (failure := Path(folder, FAILURE)).exists():
            message, private = read_json(failure)
            raise UserError(message, private=private)
        if stop.is_set():
            raise Stopped
        if any(codes):
            raise UserError(
                f"The training's ranks ended with the statuses {codes}; -9 usually means too little memory. The log "
                "has their errors. Run the same command again: it goes on from its last save."
            )


def _end(ranks: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + SECONDS_TO_SAVE
    for rank in ranks:
        rank.terminate()
    for rank in ranks:
        with rank:
            with suppress(subprocess.TimeoutExpired):
                rank.wait(max(deadline - time.monotonic(), 0))
            rank.kill()


def as_rank(work: Callable[[], object]) -> None:
    """Does `work` as the rank that `run_ranks` started this process for."""
    number, count, folder = sys.argv[-3:]
    threading.Thread(target=_follow_launcher, daemon=True).start()
    try:
        with joined(Rank(int(number), int(count)), Path(folder, "meeting")):
            work()
    except UserError as error:
        write_json(Path(folder, FAILURE), [str(error), list(error.private)])
        sys.exit(1)


def _follow_launcher() -> None:
    """Ends this rank when the launcher dies and so closes its pipe. It would otherwise train on without the lock."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    show_log()
    rank_job = Job(frozen_plan().jobs[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]))
    as_rank(lambda: script(rank_job.record.rule)["main"](rank_job))
