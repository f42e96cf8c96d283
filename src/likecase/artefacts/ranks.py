"""Runs a training script once for each GPU of the job, under accelerate."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import torch

from likecase.artefacts.frozen import frozen_plan
from likecase.artefacts.job import Job, script
from likecase.artefacts.launch import show_log
from likecase.core.errors import UserError

RANK_VARIABLE = "LIKECASE_IS_RANK"
FAILURE = "failure.txt"


def on_ranks(train: Callable[[Job], None]) -> Callable[[Job], None]:
    """Wraps a training's `main`. With several ranks it starts them, and each then runs the script again."""

    def main(job: Job) -> None:
        ranks = job.notes["ranks"] = job.context["ranks"] or max(torch.cuda.device_count(), 1)
        if ranks == 1 or RANK_VARIABLE in os.environ:
            train(job)
        else:
            _launch(job, ranks)

    return main


def _launch(job: Job, ranks: int) -> None:
    threads = str(max(job.threads // ranks, 1))
    # The launcher's `--multi_gpu` means one process for each rank; without a GPU they talk through gloo instead.
    options = f"--multi_gpu --num_processes {ranks} --num_machines 1 --mixed_precision no --dynamo_backend no"
    meeting = f"--main_process_ip 127.0.0.1 --main_process_port {_free_port()}"
    command = [sys.executable, "-m", "accelerate.commands.launch", *options.split(), *meeting.split()]
    environment = os.environ | {RANK_VARIABLE: "1", "OMP_NUM_THREADS": threads}
    if sys.platform == "linux":
        environment |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    if not torch.cuda.is_available():
        environment["ACCELERATE_USE_CPU"] = "true"
    done = subprocess.run([*command, "-m", __name__, job.record.folder, job.out, threads], env=environment, check=False)
    if (job.out / FAILURE).exists():
        raise UserError((job.out / FAILURE).read_text(encoding="utf-8"))
    done.check_returncode()


def _free_port() -> int:
    """Jobs that share a node must not meet on one port."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


if __name__ == "__main__":
    show_log()
    rank_job = Job(frozen_plan().jobs[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3]))
    try:
        script(rank_job.record.rule)["main"](rank_job)
    except UserError as error:
        (rank_job.out / FAILURE).write_text(str(error), encoding="utf-8")
        sys.exit(1)
