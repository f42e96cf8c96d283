"""The bootstrap over whole groups of cases."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

WEIGHTS_AT_ONCE = 2**22


def resampled_totals(sums: Sequence[np.ndarray], resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Yields the totals [resamples, k] of each array of group sums [groups, k]."""
    return map(np.vstack, zip(*weighted_totals(sums, draw_weights(len(sums[0]), resamples, seed)), strict=True))


def weighted_totals(sums: Sequence[np.ndarray], weights: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Each chunk of weights times each array of group sums, in one matrix product."""
    joined, edges = np.hstack(sums), np.cumsum([part.shape[1] for part in sums])[:-1]
    return (np.split(chunk @ joined, edges, axis=1) for chunk in weights)


def chunk_sizes(groups: int, resamples: int) -> Iterator[int]:
    """How many resamples to take at a time, so that their weights need little memory."""
    step = max(1, min(1000, WEIGHTS_AT_ONCE // groups))
    return (min(step, resamples - start) for start in range(0, resamples, step))


def draw_weights(groups: int, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """How often each group is drawn in each resample, a bounded number of resamples at a time."""
    random = np.random.default_rng(seed)
    for rows in chunk_sizes(groups, resamples):
        weights = np.empty((rows, groups))
        # One resample at a time stays in the processor's cache.
        for row in weights:
            row[:] = np.bincount(random.integers(groups, size=groups), minlength=groups)
        yield weights
