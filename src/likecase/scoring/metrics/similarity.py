"""RGG's semantic cosine between a text and its reference, and its floor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from likecase.scoring.metrics.tokens import is_empty
from likecase.scoring.statistics.statistic import Statistic, mean_score, ratio


def cosine(
    texts: Sequence[str], references: Sequence[str], groups: np.ndarray, vectors: Mapping[str, np.ndarray]
) -> list[Statistic]:
    """`vectors` are of unit length. An empty text scores 0."""
    true = np.array([vectors[text] for text in references], dtype=float)
    drafted = np.array([np.zeros(true.shape[1]) if is_empty(text) else vectors[text] for text in texts], dtype=float)
    score = mean_score("cosine", _dots(drafted, true), (-1, 1))
    return [score, _floor(drafted, true, groups)] if groups.any() else [score]


def _floor(drafted: np.ndarray, true: np.ndarray, groups: np.ndarray) -> Statistic:
    """The score of random pairs, exactly: the mean cosine of every text with every other group's references."""
    partners = len(groups) - np.bincount(groups)[groups]
    as_text, as_reference = _dots(drafted, _others(true, groups)), _dots(true, _others(drafted, groups))
    # A case moves the floor through its text and through its reference. Counting both gives the interval its width,
    # and taking the floor off once leaves the total as it was.
    floor = ratio("cosine-floor", as_text + as_reference - partners * as_text.sum() / partners.sum(), partners)
    return replace(floor, limits=(-1, 1))


def _others(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each case, the sum of the rows outside its group."""
    sums = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return (sums.sum(axis=0) - sums)[groups]


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)
