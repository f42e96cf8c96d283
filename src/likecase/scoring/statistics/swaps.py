"""The paired randomisation test: would a difference this large arise if two systems swapped some patients' drafts?

The bootstrap alone finds too many differences that rest on a few cases, as those of macro-F1 on rare labels do.
"""

from collections.abc import Sequence

import numpy as np

from likecase.scoring.statistics.bootstrap import chunk_sizes, weighted_totals
from likecase.scoring.statistics.statistic import Statistic

ROUNDING = 1e-12


def swap_p_values(
    pairs: Sequence[tuple[Statistic, Statistic]], groups: np.ndarray, resamples: int, seed: int
) -> list[dict[str, float]]:
    """For each pair of a system's and its baseline's statistic, each metric's two-sided p-value."""
    if not pairs:
        return []
    gaps = [theirs.by_group(groups) - ours.by_group(groups) for ours, theirs in pairs]
    totals = [(ours.finish, ours.counts.sum(axis=0), theirs.counts.sum(axis=0)) for ours, theirs in pairs]

    def distances(pair: int, moved: np.ndarray | int) -> dict[str, np.ndarray]:
        finish, ours, theirs = totals[pair]
        other = finish(theirs - moved)
        return {metric: abs(value - other[metric]) for metric, value in finish(ours + moved).items()}

    observed = [distances(pair, 0) for pair in range(len(pairs))]
    # Rounding grows with the scores, which a user's metric may have of any size.
    sizes = [max(1, *map(abs, [*ours.values().values(), *theirs.values().values()])) for ours, theirs in pairs]
    as_large = [dict.fromkeys(metrics, 1) for metrics in observed]
    random, count = np.random.default_rng([seed, 1]), len(gaps[0])
    swaps = (random.integers(2, size=(rows, count), dtype=bool).astype(float) for rows in chunk_sizes(count, resamples))
    for chunk in weighted_totals(gaps, swaps):
        for pair, moved in enumerate(chunk):
            for metric, distance in distances(pair, moved).items():
                as_large[pair][metric] += int((distance >= observed[pair][metric] - ROUNDING * sizes[pair]).sum())
    return [{metric: times / (resamples + 1) for metric, times in counts.items()} for counts in as_large]
