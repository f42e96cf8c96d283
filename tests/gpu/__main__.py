"""`python -m tests.gpu [PYTEST OPTIONS]` runs the checks here: on the GPU if there is one, and else on a stand-in."""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from likecase.core.environment import set_environment
from likecase.engine.artefacts.machine import has_gpu

# Autograd asks for these two from C++, out of Python's reach: c10::cuda::device_count, and one call of the driver.
DRIVER = """
char present;
char count(void) __asm__("_ZN3c104cuda12device_countEv");
char count(void) { return present; }
int cuDevicePrimaryCtxGetState(int gpu, unsigned *flags, int *in_use) { *in_use = 1; return *flags = 0; }
"""


def stand_in():
    """The driver's stand-in has to be loaded before torch, and to deny having a GPU until torch has set itself up."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "driver.c").write_text(DRIVER)
        command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", "driver.so", "driver.c"]
        subprocess.run(command, cwd=folder, check=True)
        driver = ctypes.CDLL(f"{folder}/driver.so", ctypes.RTLD_GLOBAL)
    from tests.gpu.stand_in import install

    install()
    ctypes.c_byte.in_dll(driver, "present").value = 8


set_environment()
# The checks compare float32 with the CPU's, and cuDNN would round it to TF32.
os.environ.update(HF_HUB_OFFLINE="1", NVIDIA_TF32_OVERRIDE="0")
if not has_gpu():
    print("There is no GPU, so the checks run on a stand-in.", flush=True)
    stand_in()
# They have their own names, so that the ordinary tests do not collect them. Those tests' fixtures need Snakemake.
here = str(Path(__file__).parent)
sys.exit(pytest.main([here, "--confcutdir", here, "-o", "python_files=check_*.py", *sys.argv[1:]]))
