"""The precision, recall and F1 of one label, as a statistic that intervals can be read from."""

from collections.abc import Iterator

import numpy as np

from likecase.scoring.statistics.statistic import Statistic, divide
from likecase.scoring.statistics.thresholds import FEWEST_POSITIVE

# A case's hit, claim and truth. The first is a miss together with a false call, and the second a hit.
BAD_AND_GOOD = np.array([[0, 1, 1], [1, 1, 1]])


def label_statistic(predicted: np.ndarray, true: np.ndarray) -> Statistic:
    counts = np.column_stack([predicted & true, predicted, true]).astype(float)
    return Statistic(counts, _finish, lambda _: BAD_AND_GOOD, lambda sums: set(_unsupported(sums)))


def _finish(totals: np.ndarray) -> dict[str, np.ndarray]:
    hits, claimed, true = np.moveaxis(totals, -1, 0)
    return {"precision": divide(hits, claimed), "recall": divide(hits, true), "f1": divide(2 * hits, claimed + true)}


def _unsupported(sums: np.ndarray) -> Iterator[str]:
    _, claimed, true = (sums > 0).sum(axis=0)
    yield from ["precision"] * bool(claimed < FEWEST_POSITIVE) + ["recall", "f1"] * bool(true < FEWEST_POSITIVE)
