"""The bootstrap over whole groups of cases: 95% intervals, and p-values that agree with them."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from likecase.scoring.statistic import Statistic

ALPHA = 0.05
FEWEST_GROUPS = 10
"""With fewer, resampling cannot tell how far a score might be off, so there are no intervals and no p-values."""
WEIGHTS_AT_ONCE = 2**22
TIE = 1e-4
"""A smaller difference shows in no table. BLEU without a single match is noise of about this size."""


def resample(
    statistics: Sequence[Statistic], groups: np.ndarray, resamples: int, seed: int
) -> list[dict[str, np.ndarray]]:
    """Each statistic's metrics in every resample. All see the same resamples, so their differences are paired.

    `groups` numbers each case's group from 0.
    """
    sums = [
        np.stack([np.bincount(groups, weights=column) for column in statistic.counts.T], axis=1)
        for statistic in statistics
    ]
    joined, edges = np.hstack(sums), np.cumsum([part.shape[1] for part in sums])[:-1]
    chunks = []
    for weights in draw_weights(len(joined), resamples, seed):
        totals = np.split(weights @ joined, edges, axis=1)
        chunks.append([statistic.finish(total) for statistic, total in zip(statistics, totals, strict=True)])
    return [
        {metric: np.concatenate([part[metric] for part in parts]) for metric in parts[0]}
        for parts in zip(*chunks, strict=True)
    ]


def draw_weights(groups: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """How often each group is drawn in each resample, a bounded number of resamples at a time."""
    random = np.random.default_rng(seed)
    step = max(1, min(1000, WEIGHTS_AT_ONCE // groups))
    for start in range(0, resamples, step):
        rows = min(step, resamples - start)
        drawn = random.integers(groups, size=(rows, groups)) + groups * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * groups).reshape(rows, groups).astype(float)


def interval(value: float, resampled: np.ndarray, groups: int) -> tuple[float, float]:
    """The expanded percentile interval, stretched to hold `value` if it must.

    Plain percentiles are too narrow for few groups, as a z interval is beside a t interval. Reading the tails as much
    further out mends that, and changes next to nothing for hundreds of groups.
    """
    if groups < FEWEST_GROUPS:
        return np.nan, np.nan
    tail = ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, ALPHA / 2))
    low, high = np.quantile(resampled, [tail, 1 - tail])
    return min(value, low), max(value, high)


def p_value(differences: np.ndarray, groups: int) -> float:
    """Two-sided: the level at which the interval of the resampled differences first reaches zero."""
    if groups < FEWEST_GROUPS:
        return np.nan
    beyond = min((differences < TIE).sum(), (differences > -TIE).sum())
    tail = (beyond + 1) / (len(differences) + 1)
    return min(1.0, 2 * float(stdtr(groups - 1, ndtri(tail) * np.sqrt((groups - 1) / groups))))
