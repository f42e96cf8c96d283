"""Which device and precision a model runs in."""

import torch

from likecase.config.base import Precision
from likecase.core.errors import UserError


def count_gpus() -> int:
    """The GPUs that this process may use. If CUDA cannot start on them it stops, since a CPU might take months."""
    count = torch.cuda.device_count()
    if count and not torch.cuda.is_available():
        _check_gpu()
    return count


def best_device() -> torch.device:
    if not count_gpus():
        return torch.device("cpu")
    _check_gpu()
    return torch.device("cuda")


def _check_gpu() -> None:
    """Computes one number, which fails with a driver that is too old, and on a card that torch was not built for."""
    try:
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise UserError(
            f"There is a GPU, but torch {torch.__version__} cannot compute on it: {cause}. For an older driver or "
            'card, run `make install CUDA=12`. To run on the CPU on purpose, set CUDA_VISIBLE_DEVICES="".'
        ) from None


def dtype_on(device: torch.device, precision: Precision) -> torch.dtype:
    """A model's reduced precision on a GPU that has it, and float32 elsewhere.

    Float16 never stands in for bfloat16: it overflows in models trained with the wider range.
    """
    if device.type != "cuda" or (precision == "bfloat16" and not torch.cuda.is_bf16_supported(False)):
        return torch.float32
    dtype: torch.dtype = getattr(torch, precision)
    return dtype
