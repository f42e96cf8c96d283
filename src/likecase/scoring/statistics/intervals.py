"""95% intervals of scores and of their differences, and p-values that agree with them.

Resampling never draws a patient that the test set happens to lack, so plain percentiles are too narrow wherever a score
rests on a few patients. Each bound therefore allows for one more patient, as bad or as good as any seen, with an
exponential weight. For a share of independent cases that comes close to the Clopper-Pearson interval. A metric may
also name a bad and a good case of a kind that test sets often lack, and these are added in the same way.

The constants were chosen on seed 0 of `benchmarks/intervals.py`, and CIDEr's on seeds 0 to 2 of
`benchmarks/metric_intervals.py`, so check coverage on other seeds. The metrics that need a model and the concept
ablation use the same code, and are not simulated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.scoring.statistics.bootstrap import resampled_totals
from likecase.scoring.statistics.statistic import Statistic
from likecase.scoring.statistics.thresholds import FEWEST_DIFFERING, FEWEST_GROUPS, TIE

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A score, or a difference of two, with what its interval is read from."""

    value: float
    resampled: np.ndarray
    worse: np.ndarray
    """The resamples with the statistic's bad case added."""
    better: np.ndarray
    influence: np.ndarray
    """For each group, how far one more like it would move the value."""
    weight: np.ndarray
    """For each resample, the weight of the added patient."""
    limits: tuple[float, float]
    supported: bool
    """Whether the cases hold enough evidence for an interval."""
    least_width: float = 0
    lower_is_better: bool = False

    def interval(self) -> tuple[float, float]:
        """The 95% interval. It is NaN where the cases cannot give one that holds."""
        if len(self.influence) < FEWEST_GROUPS or not self.supported:
            return np.nan, np.nan
        lower, upper = self._widened()
        low, high = np.clip([np.quantile(lower, ALPHA / 2), np.quantile(upper, 1 - ALPHA / 2)], *self.limits)
        high = max(high, low + self.least_width)
        return (
            (np.nan, np.nan) if high - low < 1e-9 * max(1, abs(high)) else (min(self.value, low), max(self.value, high))
        )

    def p_value(self) -> float:
        """The two-sided level at which the interval first reaches zero."""
        if len(self.influence) < FEWEST_GROUPS:
            return np.nan
        lower, upper = self._widened()
        return min(1.0, 2 * float(min((lower < TIE).sum(), (upper > -TIE).sum()) + 1) / (len(lower) + 1))

    def minus(self, other: "Estimate", differing: int) -> "Estimate":
        """The paired difference from a system that scores otherwise on `differing` groups."""
        # Two systems that mostly agree would mostly agree on a bad or a good case too.
        resampled, apart = self.resampled - other.resampled, np.sqrt(differing / len(self.influence))
        return Estimate(
            self.value - other.value,
            resampled,
            resampled + apart * np.minimum(self.worse - self.resampled, other.resampled - other.better),
            resampled + apart * np.maximum(self.better - self.resampled, other.resampled - other.worse),
            self.influence - other.influence,
            self.weight,
            (self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]),
            self.supported and other.supported and differing >= FEWEST_DIFFERING,
        )

    def apart_from(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on other cases. Each bound allows for one more patient on either side."""
        (lower, upper), (other_lower, other_upper) = self._widened(), other._widened()
        # Both were resampled with one seed, and would otherwise give their added patients the same weights.
        other_lower, other_upper, resampled = (np.roll(one, 1) for one in (other_lower, other_upper, other.resampled))
        return Estimate(
            self.value - other.value,
            self.resampled - resampled,
            lower - other_upper,
            upper - other_lower,
            np.zeros(min(len(self.influence), len(other.influence))),
            self.weight,
            (self.limits[0] - other.limits[1], self.limits[1] - other.limits[0]),
            self.supported and other.supported,
        )

    def _widened(self) -> tuple[np.ndarray, np.ndarray]:
        # Resamples lie below the score at a kink, such as BLEU's where texts are as long as their references.
        bias = self.resampled.mean() - self.value
        return (
            self.worse + self.weight * self.influence.min() - max(0, bias),
            self.better + self.weight * self.influence.max() - min(0, bias),
        )


def estimate_all(
    statistics: Sequence[Statistic], groups: np.ndarray, resamples: int, seed: int
) -> Iterator[dict[str, Estimate]]:
    """Yields each statistic's estimates by metric. All see the same resamples, so differences are paired."""
    sums = [statistic.by_group(groups) for statistic in statistics]
    weight = np.random.default_rng([seed, 2]).exponential(size=resamples)
    for statistic, own, totals in zip(statistics, sums, resampled_totals(sums, resamples, seed), strict=True):
        draws = worse = better = statistic.finish(totals)
        if statistic.extremes:
            patients = statistic.extremes(statistic.counts) * len(groups) / len(own)
            worse, better = (statistic.finish(totals + weight[:, None] * patient) for patient in patients)
        doubled = statistic.finish(own.sum(axis=0) + own)
        unsupported = statistic.unsupported(own) if statistic.unsupported else ()
        yield {
            metric: Estimate(
                value,
                draws[metric],
                worse[metric],
                better[metric],
                doubled[metric] - value,
                weight,
                statistic.limits,
                metric not in unsupported,
                statistic.least_width,
                statistic.lower_is_better,
            )
            for metric, value in statistic.values().items()
        }
