"""The `clinical` environment: f1chexbert and radgraph do not run on the main environment's transformers."""

import logging
import platform
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from likecase.core.errors import UserError
from likecase.core.hashing import digest, hash_file
from likecase.core.home import HOME
from likecase.models.download import default_cache

log = logging.getLogger(__name__)
PINS = HOME / "envs" / "clinical.txt"


def clinical_python() -> Path:
    """The Python that runs the clinical metrics. Under `--sdm conda` the job is already in that environment."""
    return Path(sys.executable) if find_spec("f1chexbert") else build_environment(default_cache())


def build_environment(cache: Path, pins: Path = PINS) -> Path:
    """The environment's Python. Jobs that start together build it once, and an interrupted build starts afresh."""
    name = digest([hash_file(pins), platform.python_version(), platform.machine()])[:12]
    folder = cache.expanduser().absolute() / f"clinical-{name}"
    python, finished = folder / "bin" / "python", folder / "finished"
    if finished.exists() and python.exists():
        return python
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not (finished.exists() and python.exists()):
                log.info("Building the clinical environment in %s. This happens once and takes about 6 GB.", folder)
                _uv("venv", "--clear", "--no-project", "--python", sys.executable, str(folder))
                _uv("pip", "sync", "--python", str(python), str(pins))
                finished.touch()
    except OSError as error:
        raise UserError(f"Cannot build the clinical environment in {folder}: {error.strerror}.") from error
    return python


def _uv(*arguments: str) -> None:
    from uv import find_uv_bin

    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise UserError(
            f"uv could not build the clinical environment:\n{done.stderr.strip()[-1500:]}\n"
            "Run this once where the package index is in reach; later runs need no network."
        )
