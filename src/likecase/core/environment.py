"""The environment under which the numerical libraries are loaded."""

import os

DEFAULTS = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # By default OpenMP threads spin while they wait, which slows a job tenfold when others share its cores.
    "GOMP_SPINCOUNT": "3000",
    # So do those of NumPy's and SciPy's OpenBLAS. With this they sleep after 2 ** 16 cycles.
    "OPENBLAS_THREAD_TIMEOUT": "16",
    # On an H100 torch prefers cuDNN's attention, which plans anew for each length of text, at about 0.4 s each.
    "TORCH_CUDNN_SDPA_DEPRIORITIZED": "1",
}


def set_environment(**more: str) -> None:
    """Sets each variable that the user has not. Call it before NumPy, torch or the hub is imported."""
    os.environ.update(DEFAULTS | more | dict(os.environ))
