"""The paired differences between a table's systems, with their intervals and tests."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from likecase.config.scoring import Contrast, Scoring
from likecase.scoring.contrasts import with_holm
from likecase.scoring.statistics.intervals import Estimate
from likecase.scoring.statistics.statistic import Statistic
from likecase.scoring.statistics.swaps import swap_p_values
from likecase.scoring.tables.columns import descriptive

CONTRAST_COLUMNS = ["system", "baseline", "protocol", "metric", "difference", "ci_low", "ci_high", "p"]
# The last digits of a matrix product depend on the processor, and tables should not.
DECIMALS = 12

# Both by system and protocol.
Statistics = dict[tuple[str, str], list[Statistic]]
Estimates = dict[tuple[str, str], dict[str, Estimate]]
Rivals = tuple[str, str, str]
"""A system, its baseline and their protocol."""
Pair = tuple[Statistic, Statistic]


def leads_of(
    statistics: Statistics, estimates: Estimates, contrasts: Sequence[Contrast], groups: np.ndarray
) -> dict[tuple[str, str, str, str], Estimate]:
    """Each contrast's paired differences, by system, baseline, protocol and metric."""
    wanted = _wanted(estimates, contrasts)
    return {
        (*key, metric): lead
        for key, pair in _paired(statistics, wanted)
        for metric, lead in _leads(estimates, key, pair, groups).items()
        if metric in wanted[key]
    }


def compare(
    statistics: Statistics,
    estimates: Estimates,
    contrasts: Sequence[Contrast],
    groups: np.ndarray,
    settings: Scoring,
    leads: Sequence[tuple[str, ...]] = (),
) -> pd.DataFrame:
    """Paired differences within each protocol. Holm's family is all of a metric's differences in the table.

    `contrasts` are tested in every metric. Each of `leads` is one more test: a system, baseline, protocol and metric.
    """
    wanted = _wanted(estimates, contrasts)
    for best, second, protocol, metric in leads:
        if metric not in wanted.get((second, best, protocol), ()):
            wanted.setdefault((best, second, protocol), set()).add(metric)
    tests = list(_paired(statistics, wanted))
    swapped = swap_p_values([pair for _, pair in tests], groups, settings.resamples, settings.seed)
    rows, improves = [], []
    for (key, pair), p_values in zip(tests, swapped, strict=True):
        for metric, found in _leads(estimates, key, pair, groups).items():
            if metric in wanted[key]:
                rows.append(
                    (*key, metric, found.value, *found.interval(), np.maximum(found.p_value(), p_values[metric]))
                )
                improves.append((found.value < 0) == pair[0].lower_is_better)
    table = with_holm(
        pd.DataFrame(rows, columns=CONTRAST_COLUMNS).astype({"difference": float, "p": float}), ["metric"]
    )
    return table.assign(gain=table["significant"] & np.array(improves, dtype=bool)).round(DECIMALS)


def _wanted(estimates: Estimates, contrasts: Sequence[Contrast]) -> dict[Rivals, set[str]]:
    """The metrics to test, for each contrast under each protocol that has both its systems."""
    return {
        (system, contrast.baseline, protocol): own.keys() - descriptive()
        for (system, protocol), own in estimates.items()
        for contrast in contrasts
        if contrast.system == system and (contrast.baseline, protocol) in estimates
    }


def _paired(statistics: Statistics, wanted: Mapping[Rivals, set[str]]) -> Iterator[tuple[Rivals, Pair]]:
    """Yields each statistic that has a wanted metric, and that both rivals have."""
    for (system, baseline, protocol), metrics in wanted.items():
        theirs = {tuple(one.values()): one for one in statistics[baseline, protocol]}
        for ours in statistics[system, protocol]:
            if metrics.intersection(names := tuple(ours.values())) and names in theirs:
                yield (system, baseline, protocol), (ours, theirs[names])


def _leads(estimates: Estimates, rivals: Rivals, pair: Pair, groups: np.ndarray) -> dict[str, Estimate]:
    (system, baseline, protocol), (ours, theirs) = rivals, pair
    differing = len(np.unique(groups[(ours.counts != theirs.counts).any(axis=1)]))
    own, other = estimates[system, protocol], estimates[baseline, protocol]
    return {metric: own[metric].minus(other[metric], differing) for metric in ours.values()}
