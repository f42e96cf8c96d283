"""Every metric is a function of sums over cases, so a resample costs a weighted sum and no rescoring."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Statistic:
    counts: np.ndarray
    """[cases, k]: what each case adds to the totals."""
    finish: Callable[[np.ndarray], dict[str, np.ndarray]]
    """From totals [..., k] to each metric's values [...]."""
    pieces: Callable[[np.ndarray], dict[str, np.ndarray]] | None = None
    """For a metric that is the least of several smooth functions: from totals to their values [..., pieces]."""

    def values(self) -> dict[str, float]:
        return {metric: float(value) for metric, value in self.finish(self.counts.sum(axis=0)).items()}

    def by_group(self, groups: np.ndarray) -> np.ndarray:
        """[groups, k]. `groups` numbers each case's group from 0."""
        return np.stack([np.bincount(groups, weights=column) for column in self.counts.T], axis=1)


def mean(metric: str, per_case: ArrayLike) -> Statistic:
    return ratio(metric, per_case, np.ones(np.shape(per_case)))


def ratio(metric: str, numerators: ArrayLike, denominators: ArrayLike) -> Statistic:
    """One total over another, such as flagged sentences over all sentences."""
    counts = np.array([numerators, denominators], dtype=float).T
    return Statistic(counts, lambda totals: {metric: divide(totals[..., 0], totals[..., 1])})


def divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, with 0 for 0/0."""
    return numerator / np.where(denominator == 0, 1, denominator)
