"""Metrics that are the mean of a function's scores for each case: ROUGE-L, CIDEr, and any of a user's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from likecase.config.scoring import Scale
from likecase.core.errors import UserError
from likecase.plugins.plugin import Plugin
from likecase.plugins.returned import one_for_each
from likecase.scoring.metrics.tokens import is_empty
from likecase.scoring.statistics.statistic import Statistic, mean_score


class CaseMetric(NamedTuple):
    function: Callable[[list[str], list[str]], Any]
    """From one system's texts and their references to a number for each case."""
    scale: Scale = Scale()
    source: str = ""
    """The function as tables name it."""
    mean: Callable[[str, np.ndarray, tuple[float, float]], Statistic] = partial(mean_score, long_tail=True)
    """What its intervals allow for. Nothing is known of a user's scores, so they may have a long tail."""

    @classmethod
    def of(cls, plugin: Plugin, scale: Scale) -> "CaseMetric":
        """A user's metric. Tables leave out the folder of its file, which may be private."""
        return cls(plugin, scale, PurePath(plugin.function).name)

    def statistics(self, name: str, systems: Sequence[Sequence[str]], references: Sequence[str]) -> list[Statistic]:
        """The metric for each system's texts. An empty text gets the worst score, whatever the function gives it."""
        empty = np.array([[is_empty(text) for text in texts] for texts in systems])
        scores = np.array([self._scores(name, texts, references) for texts in systems])
        low, high = self.scale.limits
        for wrong, fault in (~np.isfinite(scores), "NaN or infinite"), (_outside(scores, low, high), "out of `range`"):
            if count := (wrong & ~empty).any(axis=0).sum():
                raise UserError(
                    f"The metric `{name}` is {fault} for {count:,} of {len(references):,} cases. Every case counts, so "
                    f"its function must give each a finite number from {low:g} to {high:g}."
                )
        scores = np.where(empty, self._worst(scores[np.isfinite(scores)]), scores).clip(low, high)
        return [self.statistic(name, row) for row in scores]

    def statistic(self, name: str, scores: np.ndarray) -> Statistic:
        return replace(self.mean(name, scores, self.scale.limits), lower_is_better=self.scale.lower_is_better)

    def _scores(self, name: str, texts: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return one_for_each(self.function(list(texts), list(references)), len(texts), f"The metric `{name}`", "cases")

    def _worst(self, scores: np.ndarray) -> float:
        """The bad end of the range. Without one: 0, or 1 where lower is better, or any worse score in the table."""
        low, high = self.scale.range
        if self.scale.lower_is_better:
            return float(scores.max(initial=1)) if high is None else high
        return float(scores.min(initial=0)) if low is None else low


def _outside(scores: np.ndarray, low: float, high: float) -> np.ndarray:
    """Allows for the rounding of single precision, in which a cosine can exceed 1."""
    return ~np.isclose(scores, scores.clip(low, high), rtol=0, atol=1e-5)
