"""Every metric is a function of sums over cases, so a resample costs a weighted sum and no rescoring."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

TAIL = 1.5
"""In standard deviations."""


@dataclass(frozen=True)
class Statistic:
    counts: np.ndarray
    """[cases, k]: what each case adds to the totals."""
    finish: Callable[[np.ndarray], dict[str, np.ndarray]]
    """From totals [..., k] to each metric's values [...]."""
    extremes: Callable[[np.ndarray], np.ndarray] | None = None
    """From `counts` to [2, k]: a bad and a good case that intervals allow for, even if the test set lacks them."""
    unsupported: Callable[[np.ndarray], Collection[str]] | None = None
    """From the sums [groups, k] to the metrics that rest on too few groups for an interval."""
    limits: tuple[float, float] = (0, 1)
    least_width: float = 0
    """For a metric that can be as good as 0 in every resample, as BLEU is for very short texts."""
    lower_is_better: bool = False

    def values(self) -> dict[str, float]:
        return {metric: float(value) for metric, value in self.finish(self.counts.sum(axis=0)).items()}

    def by_group(self, groups: np.ndarray) -> np.ndarray:
        """[groups, k]. `groups` numbers each case's group from 0."""
        return np.stack([np.bincount(groups, weights=column) for column in self.counts.T], axis=1)


def mean(metric: str, per_case: ArrayLike) -> Statistic:
    return ratio(metric, per_case, np.ones(np.shape(per_case)))


def mean_score(
    metric: str, per_case: ArrayLike, limits: tuple[float, float] = (0, 1), *, long_tail: bool = False
) -> Statistic:
    """The mean of scores within `limits`, which may be infinite.

    Its low and high case lie in its tails. If it has none they lie at its limits, or else it gets no interval.
    With `long_tail`, one lies further out by the scores' skewness, since a test set sees too little of such a tail.
    """

    def extremes(counts: np.ndarray) -> np.ndarray:
        centre, spread = counts[:, 0].mean(), counts[:, 0].std()
        if spread > 1e-6:
            skewness = (((counts[:, 0] - centre) / spread) ** 3).mean() if long_tail else 0
            scores = centre + spread * np.array([min(0, skewness) - TAIL, max(0, skewness) + TAIL])
        else:
            scores = np.array(limits if np.isfinite(limits).all() else [centre, centre])
        return np.column_stack([scores.clip(*limits), [1, 1]])

    return replace(mean(metric, per_case), extremes=extremes, limits=limits)


def ratio(metric: str, numerators: ArrayLike, denominators: ArrayLike) -> Statistic:
    """One total over another, such as flagged sentences over all sentences."""
    counts = np.array([numerators, denominators], dtype=float).T
    return Statistic(counts, lambda totals: {metric: divide(totals[..., 0], totals[..., 1])})


def divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, with 0 for 0/0."""
    return numerator / np.where(denominator == 0, 1, denominator)
