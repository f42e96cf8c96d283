"""How firmly a draft speaks of each finding, given its probability."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.findings.targets import Sides

DENIABLE = 0.1
"""A finding is denied only below this probability, and suspected only from it."""
FLAT = 0.55
"""From here a finding is stated without a hedge. It lies above a half, since probabilities are only estimates."""
SIDED = 0.8
"""A side is named from this probability, given the finding."""
OTHER_THRESHOLD = 0.5
"""The threshold of the findings outside the 14 observations, which are mostly incidental."""
THRESHOLDS = np.linspace(DENIABLE, OTHER_THRESHOLD, 41).round(3)

Probabilities = Mapping[str, float]


class Claim(NamedTuple):
    target: str
    flat: bool
    side: str | None


def choose_claims(probabilities: Probabilities, sides: Sides, thresholds: Mapping[str, float]) -> list[Claim]:
    """The findings that reach their thresholds, likeliest first."""
    claims = []
    for target in sorted(probabilities, key=lambda name: (-probabilities[name], name)):
        if target != NO_FINDING and probabilities[target] >= thresholds.get(target, OTHER_THRESHOLD):
            side = next((side for side, chance in sides.get(target, {}).items() if chance >= SIDED), None)
            claims.append(Claim(target, probabilities[target] >= FLAT, side))
    return claims


def undeniable(probabilities: Probabilities) -> set[str]:
    return {target for target, probability in probabilities.items() if probability >= DENIABLE}


def fit_thresholds(probabilities: Sequence[Probabilities]) -> dict[str, float]:
    """Each observation's threshold, for the highest sum of micro-F1 and macro-F1 that these probabilities expect.

    A few hundred reports hold a rare finding once or twice, so thresholds fitted to their labels would follow luck.
    """
    names = [name for name in OBSERVATIONS if name != NO_FINDING]
    chances = np.array([[case.get(name, 0.0) for name in names] for case in probabilities])
    stated = chances >= THRESHOLDS[:, None, None]
    # F1 is the quotient of these two, which have a row for each threshold and a column for each observation.
    hits, sizes = 2 * (stated * chances).sum(axis=1), stated.sum(axis=1) + chances.sum(axis=0) + 1e-9
    columns, best = np.arange(len(names)), np.zeros(len(names), dtype=int)
    for column in np.tile(columns, 3):
        other_hits, other_sizes = (np.delete(counts[best, columns], column).sum() for counts in (hits, sizes))
        micro = (other_hits + hits[:, column]) / (other_sizes + sizes[:, column])
        best[column] = np.argmax(micro + hits[:, column] / sizes[:, column] / len(OBSERVATIONS))
    return dict(zip(names, THRESHOLDS[best].tolist(), strict=True))
