"""Checks the vectors that a user's function or files give, and names the cases whose vectors cannot be used."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from likecase.core.errors import UserError
from likecase.core.wording import first_few

MOST_WIDTH = 65_536


def usable_rows(names: Sequence[str], vectors: Sequence[np.ndarray | None], source: str, remedy: str) -> np.ndarray:
    """The vectors as one array of float32. None stands for one that is missing."""
    shapes = Counter(vector.shape for vector in vectors if vector is not None and vector.ndim == 1 and vector.size > 1)
    usual, faults = max(shapes, key=shapes.__getitem__, default=(0,)), defaultdict(list)
    for name, vector in zip(names, vectors, strict=True):
        if fault := _fault(vector, usual):
            faults[fault].append(name)
    if faults:
        shown = {fault: first_few(own) for fault, own in faults.items()}
        lines = "".join(f"\n  {fault}, for {len(faults[fault]):,}: {ids}" for fault, ids in shown.items())
        raise UserError(
            f"{source} does not give every case a usable vector.{lines}\n{remedy}", private=[*shown.values()]
        )
    return np.array(vectors, np.float32).reshape(len(names), max(1, usual[0]))


def _fault(vector: np.ndarray | None, usual: tuple[int, ...]) -> str:
    if vector is None or not vector.size:
        return "it is missing" if vector is None else "it is empty"
    if vector.ndim != 1 or vector.shape != usual:
        return (
            f"its shape is {list(vector.shape)}, not {f'[{usual[0]}]' if usual[0] else '[width] or [patches, width]'}"
        )
    if vector.size > MOST_WIDTH:
        return f"it is over the limit of {MOST_WIDTH:,} numbers"
    if not (np.abs(vector) <= np.finfo(np.float32).max.item()).all():
        return "it holds NaN or infinity"
    return "" if vector.astype(np.float32).any() else "it is all zeros"
