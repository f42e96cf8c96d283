"""Turns a metric's numbers for each case into its statistics: by its entry's `summary`, or else as means."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likecase.config.metrics import BuiltInMetric, Metric
from likecase.core.errors import UserError
from likecase.plugins.plugin import Plugin
from likecase.scoring.statistics.statistic import Statistic, mean_score


class Scored(NamedTuple):
    """One system's cases under one metric."""

    metric: str
    numbers: np.ndarray
    """[cases, k]: what the metric's function gave."""
    empty: np.ndarray
    """Whether each draft is empty, in which case it must earn nothing."""
    groups: np.ndarray
    """Each case's group, numbered from 0."""


def summarise(name: str, entry: Metric, systems: Sequence[Scored]) -> list[list[Statistic]]:
    """Returns each system's statistics."""
    if isinstance(entry, BuiltInMetric) and entry.summary:
        return list(map(Plugin(function=entry.summary), systems))
    numbers, empty = np.array([one.numbers for one in systems]), np.array([one.empty for one in systems])
    rows = {row: _scores(row, entry, numbers[..., place], empty) for place, row in enumerate(entry.rows or [name])}
    return [[mean_of(row, entry, scores[system]) for row, scores in rows.items()] for system in range(len(systems))]


def mean_of(row: str, entry: Metric, scores: np.ndarray) -> Statistic:
    """Nothing is known of a user's scores, so their interval allows for a long tail."""
    mean = mean_score(row, scores, entry.limits, long_tail=not isinstance(entry, BuiltInMetric))
    return replace(mean, lower_is_better=entry.lower_is_better)


def _scores(row: str, entry: Metric, scores: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """Checks [systems, cases], and gives an empty draft the worst score, whatever the function gave it."""
    low, high = entry.limits
    # This allows for the rounding of single precision, in which a cosine can exceed 1.
    outside = ~np.isclose(scores, scores.clip(low, high), rtol=0, atol=1e-5)
    for wrong, fault in (~np.isfinite(scores), "NaN or infinite"), (outside, "out of `range`"):
        if count := (wrong & ~empty).any(axis=0).sum():
            raise UserError(
                f"The metric `{row}` is {fault} for {count:,} of {scores.shape[1]:,} cases. Every case counts, so "
                f"its function must give each a finite number from {low:g} to {high:g}."
            )
    return np.where(empty, _worst(entry, scores[np.isfinite(scores)]), scores).clip(low, high)


def _worst(entry: Metric, scores: np.ndarray) -> float:
    """Returns the bad end of the range. Without one it is 0, or 1 where lower is better, or any worse score."""
    low, high = entry.range
    if isinstance(entry, BuiltInMetric) and entry.empty is not None:
        return entry.empty
    if entry.lower_is_better:
        return float(scores.max(initial=1)) if high is None else high
    return float(scores.min(initial=0)) if low is None else low
