"""The software and hardware that a job ran on. Only named facts are taken, so no token can slip in."""

import os
import platform
import re
import resource
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

PACKAGES = (
    *("likecase", "snakemake", "torch", "torchvision", "transformers", "tokenizers", "peft", "accelerate", "timm"),
    *("open-clip-torch", "sentence-transformers", "faiss-gpu", "faiss-cpu", "numpy", "scipy", "pandas", "pyarrow"),
    *("h5py", "scikit-learn", "simplemma", "pycocoevalcap", "pillow", "pydicom", "f1chexbert", "radgraph"),
)


def describe_machine(threads: int) -> dict[str, Any]:
    torch = sys.modules.get("torch")
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())] if torch else []
    return {
        "python": platform.python_version(),
        "packages": {name: found.version for name in PACKAGES for found in list(metadata.distributions(name=name))[:1]},
        "platform": platform.platform(),
        "cpu": _cpu(),
        "threads": threads,
        "cpu_seconds": round(sum(os.times()[:4]), 1),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpus": gpus,
        "host": platform.node(),
        "slurm_job_id": os.environ.get("SLURM_JOB_ID"),
    }


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text(encoding="utf-8")) if info.exists() else None
    return named[1] if named else platform.machine()


def peak_memory_mb() -> int:
    """Of this process or its largest child."""
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak // (2**20 if sys.platform == "darwin" else 2**10)
