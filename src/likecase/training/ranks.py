"""The processes that train together: one alone, or one for each GPU of a node."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import distributed

from likecase.models.devices import best_device

# Ranks end a step within seconds of each other, so an exchange that takes this long has hung.
EXCHANGE_TIMEOUT = timedelta(minutes=10)
# Before the first step, one may be filling its share of the feature cache, or waiting for another job to.
PREPARATION_TIMEOUT = timedelta(hours=24)
_patient_group: Any = None


class Rank(NamedTuple):
    number: int
    total: int

    @property
    def is_main(self) -> bool:
        return self.number == 0


def this_rank() -> Rank:
    return Rank(distributed.get_rank(), distributed.get_world_size()) if _patient_group else Rank(0, 1)


@contextmanager
def joined(rank: Rank, meeting: Path) -> Iterator[None]:
    """Makes this process one of the ranks, on the GPU of its number. They find each other in the file `meeting`."""
    global _patient_group
    if torch.cuda.is_available():
        torch.cuda.set_device(rank.number)
    device = best_device()
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, meeting.as_uri(), EXCHANGE_TIMEOUT, rank.total, rank.number)
    _patient_group = distributed.new_group(backend="gloo", timeout=PREPARATION_TIMEOUT)
    # GPUs that cannot reach each other show now, and not after the model is loaded and the cache filled.
    add_over_ranks([torch.zeros(1, device=device)])
    yield
    # Not after an error: NCCL would wait here for ranks that are still in an exchange.
    wait_for_ranks()
    distributed.destroy_process_group()
    _patient_group = None


def wait_for_ranks() -> None:
    """Waits, for hours if need be, until every rank has come this far."""
    if _patient_group:
        distributed.barrier(_patient_group)


def add_over_ranks(tensors: Sequence[torch.Tensor]) -> None:
    """Replaces each tensor by its sum over all ranks, in one exchange."""
    if _patient_group:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view_as(tensor))
