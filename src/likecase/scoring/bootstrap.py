"""The bootstrap over whole groups of cases: 95% intervals, and p-values that agree with them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from likecase.scoring.columns import FEWEST_GROUPS
from likecase.scoring.statistic import Statistic

ALPHA = 0.05
WEIGHTS_AT_ONCE = 2**22
TIE = 1e-4
"""A smaller difference shows in no table. BLEU without a single match is noise of about this size."""


def resample(
    statistics: Sequence[Statistic], groups: np.ndarray, resamples: int, seed: int
) -> list[dict[str, np.ndarray]]:
    """Each statistic's metrics in every resample. All see the same resamples, so differences are paired."""
    sums = [statistic.by_group(groups) for statistic in statistics]
    chunks = [
        [statistic.finish(total) for statistic, total in zip(statistics, totals, strict=True)]
        for totals in weighted_totals(sums, draw_weights(len(sums[0]), resamples, seed))
    ]
    return [
        {metric: np.concatenate([part[metric] for part in parts]) for metric in parts[0]}
        for parts in zip(*chunks, strict=True)
    ]


def weighted_totals(sums: Sequence[np.ndarray], weights: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Each chunk of weights times each array of group sums, in one matrix product."""
    joined, edges = np.hstack(sums), np.cumsum([part.shape[1] for part in sums])[:-1]
    return (np.split(chunk @ joined, edges, axis=1) for chunk in weights)


def chunk_sizes(groups: int, resamples: int) -> Iterator[int]:
    step = max(1, min(1000, WEIGHTS_AT_ONCE // groups))
    return (min(step, resamples - start) for start in range(0, resamples, step))


def draw_weights(groups: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """How often each group is drawn in each resample, a bounded number of resamples at a time."""
    random = np.random.default_rng(seed)
    for rows in chunk_sizes(groups, resamples):
        drawn = random.integers(groups, size=(rows, groups)) + groups * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * groups).reshape(rows, groups).astype(float)


def subtract(system: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Resampled differences, as [resamples, the system's pieces, the baseline's pieces]."""
    return system.reshape(len(system), -1, 1) - baseline.reshape(len(baseline), 1, -1)


def interval(value: float, resampled: np.ndarray, groups: int) -> tuple[float, float]:
    """The expanded percentile interval of a metric or of a difference, stretched to hold `value` if it must.

    Plain percentiles are too narrow for few groups, as a z interval is beside a t interval. Reading the tails as much
    further out mends that, and changes next to nothing for hundreds of groups.

    The bootstrap fails at a kink, and BLEU has one just where good systems lie: at equal lengths of texts and
    references. So each smooth piece is bounded by itself, and the bounds are joined as the pieces are.
    """
    if groups < FEWEST_GROUPS:
        return np.nan, np.nan
    tail = ndtr(np.sqrt(groups / (groups - 1)) * stdtrit(groups - 1, ALPHA / 2))
    pieces = resampled if resampled.ndim == 3 else resampled.reshape(len(resampled), -1, 1)
    # A score's upper bound is too low if any one piece's is, so its pieces share that tail.
    upper_tail = tail if resampled.ndim == 3 else tail / pieces.shape[1]
    low, high = np.quantile(pieces, [tail, 1 - upper_tail], axis=0).min(axis=1).max(axis=1)
    return min(value, low), max(value, high)


def p_value(differences: np.ndarray, groups: int) -> float:
    """Two-sided: the level at which the interval of the resampled differences first reaches zero."""
    if groups < FEWEST_GROUPS:
        return np.nan
    not_above = (differences < TIE).sum(axis=0).max(axis=0).min()
    not_below = (differences > -TIE).sum(axis=0).min(axis=0).max()
    tail = (min(not_above, not_below) + 1) / (len(differences) + 1)
    return min(1.0, 2 * float(stdtr(groups - 1, ndtri(tail) * np.sqrt((groups - 1) / groups))))
