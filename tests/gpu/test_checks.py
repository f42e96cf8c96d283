import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from likecase.engine.artefacts.machine import has_gpu

# What a machine with only the usual deep-learning packages lacks, and `make gpu-check` must therefore do without.
ABSENT = "snakemake faiss pydicom imagecodecs tifffile py3langid pooch openpyxl openai fastapi uv pycocoevalcap"
WITHOUT = "import runpy, sys; sys.modules.update(dict.fromkeys({}.split())); runpy.run_module('tests.gpu')"


@pytest.mark.slow
def test_the_gpu_checks_pass(request):
    if not has_gpu() and not (shutil.which("cc") and find_spec("nvidia")):
        pytest.skip("without a GPU, the stand-in needs a C compiler and a CUDA build of torch")
    command = [sys.executable, "-c", WITHOUT.format(repr(ABSENT)), "-q"]
    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-8000:] + done.stderr[-2000:]
