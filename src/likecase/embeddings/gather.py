"""Joining the shards of one cohort's embeddings."""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np

from likecase.core.errors import UserError
from likecase.embeddings.store import EMBEDDINGS, read_embeddings, write_embeddings


def gather_embeddings(shards: Iterable[Path], out: Path) -> None:
    """Joins the shards in the order of the case ids, so that the file is the same however many there were."""
    case_ids: list[str] = []
    filled, first_of_width = [], dict[int, str]()
    for shard in shards:
        with h5py.File(shard / EMBEDDINGS, locking=False) as file:
            own = list(file["case_id"].asstr()[:])
            first_of_width |= {file["embedding"].shape[1]: own[0]} if own else {}
        case_ids += own
        filled += [shard] if own else []
    if len(first_of_width) > 1:
        shown = ", ".join(f"{width} for {case_id}" for width, case_id in first_of_width.items())
        raise UserError(f"The encoder's vectors differ in width: {shown}.", private=[shown])
    order = sorted(range(len(case_ids)), key=case_ids.__getitem__)
    write_embeddings(out, sorted(case_ids), np.concatenate([read_embeddings(shard) for shard in filled])[order])
