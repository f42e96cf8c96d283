"""Which Python runs the clinical metrics."""

import sys
from importlib.util import find_spec
from pathlib import Path

from likecase.scoring.clinical.environment import build_environment, default_cache


def clinical_python() -> Path:
    """Under `--sdm conda` the job is already in the clinical environment."""
    return Path(sys.executable) if find_spec("f1chexbert") else build_environment(default_cache())
