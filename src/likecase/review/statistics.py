"""The paired test and reader agreement."""

import numpy as np
import pandas as pd
from scipy import stats


def signed_rank_p(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided signed-rank test, with zeros left out and tied ranks averaged.

    Grades tie all the time, and SciPy's exact method assumes that they do not, so the null is counted here.
    """
    differences = differences[differences != 0]
    ranks = (2 * stats.rankdata(np.abs(differences))).astype(int)
    positive = ranks[differences > 0].sum()
    # The null is symmetric, so only the chances of the sums in the nearer tail are needed.
    tail = np.zeros(min(positive, ranks.sum() - positive) + 1)
    tail[0] = 1
    for rank in ranks:
        tail[rank:] += tail[:-rank]
        tail /= 2
    return min(1.0, 2 * float(tail.sum()))


def mean_interval(differences: np.ndarray) -> tuple[float, float]:
    """Student's 95% interval. Differences that never vary give none, rather than one of no width."""
    if len(set(differences)) < 2:
        return np.nan, np.nan
    margin = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return differences.mean() - margin, differences.mean() + margin


def ordinal_alpha(grades: pd.DataFrame) -> float:
    """Krippendorff's alpha for a table with a row per thing rated, a column per reader, and gaps.

    His ordinal distance is the squared difference of mid-ranks, so both disagreements are variances of ranks.
    """
    values = grades[grades.count(axis=1) > 1].to_numpy(dtype=float)
    given = ~np.isnan(values)
    if len(set(values[given])) < 2:
        return np.nan
    ranks = stats.rankdata(values, nan_policy="omit").reshape(values.shape)
    observed = np.average(np.nanvar(ranks, axis=1, ddof=1), weights=given.sum(axis=1))
    return float(1 - observed / np.nanvar(ranks, ddof=1))


def exact_agreement(grades: pd.DataFrame) -> float:
    """The share of pairs of readers who gave one thing the same grade."""
    values = grades.to_numpy(dtype=float)
    first, second = np.triu_indices(values.shape[1], 1)
    gaps = values[:, first] - values[:, second]
    gaps = gaps[~np.isnan(gaps)]
    return float(np.mean(gaps == 0)) if gaps.size else np.nan
