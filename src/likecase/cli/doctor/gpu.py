"""Whether this machine's GPU and driver suit the installed torch."""

import re
import shutil
import subprocess
from collections.abc import Iterator

from likecase.cli.doctor.finding import Finding
from likecase.engine.artefacts.machine import has_gpu

CUDA_12 = "In the checkout, `make install CUDA=12` installs a build for older drivers and cards."
NO_GPU = Finding("note", "GPU", "none is visible, so models run on the CPU")


def check_this_machine() -> Iterator[Finding]:
    """Imports torch only where there may be a GPU, and only once the other findings have been shown."""
    yield check_gpu() if has_gpu() else NO_GPU


def check_gpu() -> Finding:
    import torch

    driver = None
    if shutil.which("nvidia-smi"):
        shown = subprocess.run(["nvidia-smi"], capture_output=True, text=True, check=False).stdout
        driver = match[1] if (match := re.search(r"CUDA (?:UMD )?Version: *([\d.]+)", shown)) else None
    if mismatch := compare_driver(driver, torch.version.cuda):
        return mismatch
    if not torch.cuda.is_available():
        return NO_GPU
    name = torch.cuda.get_device_name()
    try:
        torch.ones(2, device="cuda").sum().item()
    except RuntimeError:
        return Finding("lacks", "GPU", f"torch {torch.__version__} cannot compute on the {name}. {CUDA_12}")
    memory = torch.cuda.get_device_properties(0).total_memory / 2**30
    return Finding("ok", "GPU", f"{torch.cuda.device_count()} x {name}, {memory:.0f} GiB, torch {torch.__version__}")


def compare_driver(driver: str | None, build: str | None) -> Finding | None:
    """A driver runs any build of its own major CUDA version, or an earlier one."""
    if driver and not build:
        return Finding("lacks", "GPU", "there is an NVIDIA driver, but this torch was built without CUDA")
    if driver and build and int(driver.partition(".")[0]) < int(build.partition(".")[0]):
        return Finding("lacks", "GPU", f"the driver runs CUDA {driver}, but torch was built for {build}. {CUDA_12}")
    return None
