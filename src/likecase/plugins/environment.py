"""Builds, with uv, the environment of a function that does not run on the main environment's libraries."""

import logging
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from likecase.core.errors import UserError
from likecase.core.hashing import digest, hash_file
from likecase.core.home import HOME
from likecase.core.locks import file_lock
from likecase.models.download import default_cache

log = logging.getLogger(__name__)
CACHE_REMEDY = "Point LIKECASE_CACHE at another file system, or ask for this one to be mounted with `flock`."
NVIDIA_DRIVER = Path("/dev/nvidiactl")
USE_GPU = """
from importlib.util import find_spec
if find_spec("torch"):
    import torch
    torch.cuda.device_count() and torch.ones(1, device="cuda").item()
"""


class Requirements(BaseModel):
    """A requirements file as a recipe holds it: by its hash, since its lines may hold the password of an index."""

    file: str
    sha256: str = ""
    ours: bool = False
    """Whether the file lies beside the Snakefile, and pins the main environment's torch."""

    @classmethod
    def read(cls, file: str, ours: bool = False) -> "Requirements":
        try:
            return cls(file=file, ours=ours, sha256=hash_file(cls(file=file, ours=ours).path))
        except OSError as error:
            raise UserError(f"Cannot read the requirements {file}: {error.strerror}.") from error

    @property
    def path(self) -> Path:
        return HOME / self.file if self.ours else Path(self.file).expanduser()

    @property
    def name(self) -> str:
        return re.sub(r"[^A-Za-z0-9]+", "-", self.path.stem)


def build_environment(requirements: Requirements, cache: Path | None = None) -> Path:
    """Returns its Python. Jobs that start together build it once, and an interrupted build starts afresh."""
    torch = _cuda_12_torch()
    key = digest([requirements.sha256, platform.python_version(), platform.machine(), *torch])[:12]
    folder = (cache or default_cache()).expanduser().absolute() / f"{requirements.name}-{key}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if finished.exists() and python.exists():
        return python
    if Requirements.read(requirements.file, requirements.ours) != requirements:
        raise UserError(f"{requirements.file} has changed since this run was planned. Run the workflow again.")
    try:
        with file_lock(folder.with_suffix(".lock"), CACHE_REMEDY):
            if not (finished.exists() and python.exists()):
                log.info("Building an environment in %s. This happens once, and with torch takes about 6 GB.", folder)
                _uv(requirements, "venv", "--clear", "--no-project", "--python", sys.executable, str(folder))
                _install(python, requirements, *torch)
                finished.touch()
    except OSError as error:
        raise UserError(f"Cannot build an environment in {folder}: {error.strerror}.") from error
    return python


def installed_in(python: Path) -> list[str]:
    """Returns each library of that Python's environment, as NAME-VERSION."""
    return sorted(found.stem for found in python.parents[1].glob("lib/*/site-packages/*.dist-info"))


def require_usable_gpu(python: Path) -> None:
    """Stops if that Python's torch counts a GPU that it cannot use. The packages would take the CPU in silence."""
    if not NVIDIA_DRIVER.exists():
        return
    done = subprocess.run([python, "-I", "-c", USE_GPU], capture_output=True, text=True, check=False)
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "Error: " in line] or [f"status {done.returncode}"]
        raise UserError(
            f"The environment of {python} cannot compute on the GPU: {errors[-1][:300]}\nFor an older driver "
            'or card, run `make install CUDA=12`. To run on the CPU on purpose, set CUDA_VISIBLE_DEVICES="".'
        )


def _cuda_12_torch() -> list[str]:
    """Returns the version and build of the main environment's torch, if `make install CUDA=12` put it there."""
    found = re.fullmatch(r"(.+)\+(cu12\d)", version("torch"))
    return list(found.groups()) if found else []


def _install(python: Path, requirements: Requirements, torch: str = "", build: str = "") -> None:
    file = requirements.path
    if torch and requirements.ours:
        # That torch brings its own CUDA libraries, and has its own wishes of the packages that only it needs.
        theirs = re.compile(r"torch==|nvidia-|cuda-|triton|setuptools")
        lines = [line for line in file.read_text(encoding="utf-8").splitlines() if not theirs.match(line)]
        (file := python.parents[1] / file.name).write_text("\n".join([*lines, f"torch=={torch}"]), encoding="utf-8")
    backend = ["--torch-backend", build] if build else []
    _uv(requirements, "pip", "install", "--python", str(python), *backend, "-r", str(file))


def _uv(requirements: Requirements, *arguments: str) -> None:
    from uv import find_uv_bin

    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(
            f"uv could not build the environment of {requirements.file}:\n{done.stderr.strip()[-1500:]}\n"
            "Run this once where the package index is in reach; later runs need no network."
        )
