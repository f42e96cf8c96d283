"""The processes that train together: one alone, or one for each GPU under `accelerate launch`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
from accelerate import PartialState

# Ranks wait for each other while one fills its share of the feature cache, or waits for another job to.
PATIENCE = timedelta(hours=6)


def join_ranks() -> Any:
    """Accelerate's state of this process: its `device`, `process_index`, `num_processes` and `is_main_process`."""
    return PartialState(cpu=not torch.cuda.is_available(), timeout=PATIENCE)


def add_over_ranks(tensors: Sequence[torch.Tensor]) -> None:
    """Replaces each tensor by its sum over all ranks, in one exchange."""
    if join_ranks().num_processes > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        torch.distributed.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))
