"""A draft's confidence: its agreement with the neighbours, mapped to the score that such drafts earned."""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean

import numpy as np
from scipy.special import expit, logit

from likecase.baselines.consensus.notices import NOTICES
from likecase.core.logistic import fit_logistic, logits
from likecase.findings.labeler import stated_observations
from likecase.findings.terms import terms
from likecase.text.sentences import split_sentences

PENALTY = 0.1
MOST_NEIGHBOURS = 64
FEWEST_NEIGHBOURS = 3
ARCHIVE_SHARE = 1 / 16
# Keeps the logit finite where all neighbours agree, or none.
MARGIN = 0.02


def case_score(text: str, reference: str, chest: bool) -> float:
    """The F1 of one draft against one report: over the 14 observations if `chest`, else over content words."""
    ours, theirs = _content(text, chest), _content(reference, chest)
    return 2 * len(ours & theirs) / max(1, len(ours) + len(theirs))


def agreement(text: str, neighbours: Sequence[str], chest: bool, archive_size: int) -> float:
    """The draft's mean score with each neighbour's report standing in for the true one.

    In a small archive fewer are asked, or they would speak for the archive and not for the image.
    """
    asked = min(MOST_NEIGHBOURS, max(FEWEST_NEIGHBOURS, int(archive_size * ARCHIVE_SHARE)))
    return fmean(case_score(text, neighbour, chest) for neighbour in neighbours[:asked])


def fit_calibration(agreements: np.ndarray, scores: np.ndarray) -> list[float]:
    """Platt scaling: a slope and an intercept. Where agreement does not help, the slope is 0 and never negative."""
    weights = fit_logistic(_inputs(agreements), scores[:, None], PENALTY)[:, 0]
    if weights[0] < 0:
        return [0.0, float(logit((scores.sum() + 0.5) / (len(scores) + 1)))]
    return [float(weight) for weight in weights]


def calibrated(agreement: float, calibration: Sequence[float]) -> float:
    return float(expit(logits(_inputs(np.array([agreement])), np.array(calibration)))[0])


def _inputs(agreements: np.ndarray) -> np.ndarray:
    inputs: np.ndarray = logit(MARGIN + (1 - 2 * MARGIN) * agreements)[:, None]
    return inputs


@lru_cache(maxsize=2**15)
def _content(text: str, chest: bool) -> frozenset[object]:
    if chest:
        return stated_observations(text)
    return frozenset().union(*(terms(sentence) for sentence in split_sentences(text) if sentence not in NOTICES))
