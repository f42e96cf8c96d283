"""The `clinical` environment: f1chexbert and radgraph do not run on the main environment's transformers."""

import logging
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from likecase.core.errors import UserError
from likecase.core.hashing import digest, hash_file
from likecase.core.home import HOME
from likecase.core.locks import file_lock
from likecase.models.download import default_cache

log = logging.getLogger(__name__)
PINS = HOME / "envs" / "clinical.txt"
CACHE_REMEDY = "Point LIKECASE_CACHE at another file system, or ask for this one to be mounted with `flock`."
NVIDIA_DRIVER = Path("/dev/nvidiactl")
USE_GPU = "import torch; torch.cuda.device_count() and torch.ones(1, device='cuda').item()"


def clinical_python() -> Path:
    """The Python that runs the clinical metrics. Under `--sdm conda` the job is already in that environment."""
    python = Path(sys.executable) if find_spec("f1chexbert") else build_environment(default_cache())
    if NVIDIA_DRIVER.exists():
        require_usable_gpu(python)
    return python


def require_usable_gpu(python: Path) -> None:
    """Stops if that Python's torch counts a GPU that it cannot use. The packages would take the CPU in silence."""
    done = subprocess.run([python, "-I", "-c", USE_GPU], capture_output=True, text=True, check=False)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "Error: " in line] or [f"status {done.returncode}"]
        raise UserError(
            f"The clinical environment ({python}) cannot compute on the GPU: {errors[-1][:300]}\nFor an older driver "
            'or card, run `make install CUDA=12`. To run on the CPU on purpose, set CUDA_VISIBLE_DEVICES="".'
        )


def build_environment(cache: Path, pins: Path = PINS) -> Path:
    """The environment's Python. Jobs that start together build it once, and an interrupted build starts afresh."""
    torch = _cuda_12_torch()
    name = digest([hash_file(pins), platform.python_version(), platform.machine(), *torch])[:12]
    folder = cache.expanduser().absolute() / f"clinical-{name}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if finished.exists() and python.exists():
        return python
    try:
        with file_lock(folder.with_suffix(".lock"), CACHE_REMEDY):
            if not (finished.exists() and python.exists()):
                log.info("Building the clinical environment in %s. This happens once and takes about 6 GB.", folder)
                _uv("venv", "--clear", "--no-project", "--python", sys.executable, str(folder))
                _install(python, pins, *torch)
                finished.touch()
    except OSError as error:
        raise UserError(f"Cannot build the clinical environment in {folder}: {error.strerror}.") from error
    return python


def _cuda_12_torch() -> list[str]:
    """The version and build of the main environment's torch, if `make install CUDA=12` put it there."""
    found = re.fullmatch(r"(.+)\+(cu12\d)", version("torch"))
    return list(found.groups()) if found else []


def _install(python: Path, pins: Path, torch: str = "", build: str = "") -> None:
    if not torch:
        return _uv("pip", "sync", "--python", str(python), str(pins))
    # That torch brings its own CUDA libraries, and has its own wishes of the packages that only it needs.
    theirs = re.compile(r"torch==|nvidia-|cuda-|triton|setuptools")
    lines = [line for line in pins.read_text(encoding="utf-8").splitlines() if not theirs.match(line)]
    (own := python.parents[1] / pins.name).write_text("\n".join([*lines, f"torch=={torch}"]), encoding="utf-8")
    return _uv("pip", "install", "--python", str(python), "--torch-backend", build, "-r", str(own))


def _uv(*arguments: str) -> None:
    from uv import find_uv_bin

    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(
            f"uv could not build the clinical environment:\n{done.stderr.strip()[-1500:]}\n"
            "Run this once where the package index is in reach; later runs need no network."
        )
