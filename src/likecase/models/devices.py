"""Which device and precision a model runs in."""

import torch

from likecase.config.base import Precision


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def dtype_on(device: torch.device, precision: Precision) -> torch.dtype:
    """A model's reduced precision on a GPU that has it, and float32 elsewhere.

    Float16 never stands in for bfloat16: it overflows in models trained with the wider range.
    """
    if device.type != "cuda" or (precision == "bfloat16" and not torch.cuda.is_bf16_supported(False)):
        return torch.float32
    dtype: torch.dtype = getattr(torch, precision)
    return dtype
