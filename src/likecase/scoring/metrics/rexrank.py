"""ReXrank's BLEU-2 and BERTScore, and RadCliQ-v1 (Yu et al. 2023), as CXR-Report-Metric defines them.

Its SembScore and RadGraph need the clinical environment, and are in chexbert.py and radgraph.py.
"""

import math
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from likecase.config.base import Weights
from likecase.scoring.metrics.bertscore import rescale, score
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.statistics.statistic import Statistic, divide, mean_score

LAYER, BASELINE = 5, 0.8473319
# What stands in for the matches of a text that has no bigram right.
SMOOTHING = 0.1
# The weight, mean and scale of RadGraph, BERTScore and SembScore. The weight of BLEU-2 is 0.
WEIGHTS = (-0.377083683, -0.370300100, -0.252616218)
MEANS = (0.53792312, 0.61757256, 0.76479421)
SCALES = (0.30282584, 0.22430938, 0.25394391)
# 1 over a mean has an interval only if the mean lies this many standard errors from 0.
CLEAR_OF_ZERO = 5
MEAN, INVERSE = "radcliq-v1", "radcliq-v1-inverse"


def score_bleu(texts: list[str], references: list[str]) -> list[float]:
    return [_bleu_2(_words(text), _words(reference)) for text, reference in zip(texts, references, strict=True)]


def score_bertscore(texts: list[str], references: list[str], distilroberta: Weights) -> np.ndarray:
    # RoBERTa would read each further space as a token.
    texts, references = ([re.sub(" +", " ", text) for text in side] for side in (texts, references))
    found = score(texts, references, distilroberta, LAYER)
    return rescale(np.column_stack(list(found.values())), BASELINE)


def score_radcliq(_bleu: np.ndarray, bert: np.ndarray, semb: np.ndarray, graph: np.ndarray) -> np.ndarray:
    return _radcliq(np.hstack([graph, bert, semb]))[:, None]


def summarise(scored: Scored) -> list[Statistic]:
    """An empty draft has a raw 0 in every part."""
    nothing = _radcliq(np.array([0, -BASELINE / (1 - BASELINE), 0]))
    scores = np.where(scored.empty, nothing, scored.numbers[:, 0])
    mean = mean_score(MEAN, scores, (float(_radcliq(np.ones(3))), math.inf))
    return [replace(mean, lower_is_better=True), _inverse(mean)]


def _radcliq(parts: np.ndarray) -> np.ndarray:
    return np.asarray((parts - MEANS) / SCALES @ WEIGHTS)


def _inverse(mean: Statistic) -> Statistic:
    """The leaderboard's 1 over the mean. It leaps from plus to minus infinity as a system improves past a mean of 0."""

    def near_zero(sums: np.ndarray) -> list[str]:
        total, cases = sums.sum(axis=0)
        error = np.linalg.norm(sums[:, 0] - sums[:, 1] * total / cases)
        return [INVERSE] if abs(total) < CLEAR_OF_ZERO * error else []

    def finish(totals: np.ndarray) -> dict[str, np.ndarray]:
        return {INVERSE: divide(totals[..., 1], totals[..., 0])}

    low_and_high = mean.extremes
    extremes = (lambda counts: low_and_high(counts)[::-1]) if low_and_high else None
    return Statistic(mean.counts, finish, extremes, near_zero, (-math.inf, math.inf))


def _words(text: str) -> list[str]:
    return [word for word in text.lower().replace(".", " .").split(" ") if word]


def _bleu_2(words: list[str], true: list[str]) -> float:
    if not (unigrams := (Counter(words) & Counter(true)).total()):
        return 0
    bigrams = (Counter(pairwise(words)) & Counter(pairwise(true))).total() or SMOOTHING
    brevity = min(1, math.exp(1 - len(true) / len(words)))
    return brevity * math.sqrt(unigrams / len(words) * bigrams / max(1, len(words) - 1))
