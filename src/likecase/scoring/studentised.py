"""The bootstrap-t, for BLEU.

A few drafts that repeat a long reference word for word hold many of a test set's matching 4-grams. A set that happens
to lack them has both a low score and a narrow spread, so its percentiles stop short of the truth.
"""

import numpy as np

from likecase.scoring.statistic import Statistic, divide


def studentised(statistic: Statistic, groups: np.ndarray) -> Statistic:
    """A statistic whose resampled percentiles are the bootstrap-t interval of `statistic`'s pieces."""
    pieces = statistic.pieces
    assert pieces
    sums = statistic.by_group(groups)
    total, count = sums.sum(axis=0), len(sums)
    observed = pieces(total)
    values = np.hstack(list(observed.values()))
    jackknife = np.hstack(list(pieces(total - sums).values()))
    influence = jackknife.mean(axis=0) - jackknife
    error = np.sqrt((influence**2).sum(axis=0))
    shared_out = (np.hstack([influence, influence**2]) / np.bincount(groups)[:, None])[groups]

    def reflect(totals: np.ndarray) -> dict[str, np.ndarray]:
        counts, first, second = np.split(totals, [len(total), len(total) + len(values)], axis=-1)
        resampled_error = np.sqrt(np.maximum(0, second - first**2 / count))
        t = divide(np.hstack(list(pieces(counts).values())) - values, resampled_error)
        return dict(zip(observed, np.split(np.clip(values - error * t, 0, 1), len(observed), axis=-1), strict=True))

    return Statistic(np.hstack([statistic.counts, shared_out]), reflect)
