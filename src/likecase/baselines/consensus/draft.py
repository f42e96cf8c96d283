"""`consensus`: a report composed of the neighbours' own sentences, with no language model."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from likecase.baselines.consensus.candidates import tokens_of
from likecase.baselines.consensus.compose import Pool, choose_targets
from likecase.baselines.consensus.notices import DISAGREE, NOTHING_SHARED
from likecase.baselines.consensus.shared import compose_shared, compose_verbatim
from likecase.findings.labeler import present
from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.records import Draft, Evidence, Neighbour
from likecase.scoring.labels import label_f1

# Below this a finding is too unlikely to write down, whatever it would do for a macro score.
THRESHOLDS = (0.5, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15)
LENGTH_STEPS = 2
# A draft's length falls as about this power of the cost of a word.
ELASTICITY = 0.35

Probabilities = Mapping[str, float]
Sides = Mapping[str, Mapping[str, float]]
"""For each target, the probabilities of left, right and both, given that it is present."""


class Consensus(BaseModel):
    threshold: float = 0.3
    """An observation at least this likely may be stated, and is never denied."""
    word_cost: float = 0.23
    """What each word must earn in expected n-gram matches, which sets the length."""


def tune_consensus(
    references: Sequence[str],
    pools: Sequence[Sequence[Neighbour]],
    probabilities: Sequence[Probabilities],
    sides: Sequence[Sides],
) -> Consensus:
    """Tunes on validation cases: the threshold with the best sum of F1 scores, then drafts as long as the reports."""
    truth = present(references)

    def label_score(threshold: float) -> float:
        stated = [choose_targets(case, threshold)[0] for case in probabilities]
        labels = np.array([[name in names for name in OBSERVATIONS] for names in stated])
        labels[:, OBSERVATIONS.index(NO_FINDING)] = ~labels[:, : OBSERVATIONS.index("Support Devices")].any(axis=1)
        scores = label_f1("labels", labels, truth).values()
        return sum(scores[f"labels-{name}"] for name in ("micro-f1-14", "macro-f1-14", "micro-f1-13"))

    # One lucky hit on a rare label moves a macro score, so each threshold is judged together with its neighbours.
    smoothed = np.convolve(np.pad([label_score(value) for value in THRESHOLDS], 1, mode="edge"), [1, 2, 1], "valid")
    threshold, word_cost = THRESHOLDS[int(smoothed.argmax())], Consensus().word_cost
    wanted = sum(len(tokens_of(reference)) for reference in references)
    for _ in range(LENGTH_STEPS):
        settings = Consensus(threshold=threshold, word_cost=word_cost)
        written = sum(
            len(tokens_of(compose_chest(pool, case, settings)[0]))
            for pool, case in zip(pools, probabilities, strict=True)
        )
        word_cost *= math.exp(np.clip(math.log(written / max(1, wanted)) / ELASTICITY, -0.5, 0.5))
    return Consensus(threshold=threshold, word_cost=round(word_cost, 4))


def compose_chest(
    neighbours: Sequence[Neighbour], probabilities: Probabilities, settings: Consensus
) -> tuple[str, list[Neighbour]]:
    """The report, and the nearest neighbour that wrote each of its sentences."""
    pool = Pool([neighbour.text for neighbour in neighbours])
    sentences = pool.compose(*choose_targets(probabilities, settings.threshold), settings.word_cost)
    if not sentences:
        return f"{DISAGREE} {NOTHING_SHARED}", list(neighbours[:1])
    return " ".join(sentences), [neighbours[place] for place in sorted({pool.first_source[s] for s in sentences})]


def draft_consensus(
    case: Evidence,
    pool: Sequence[Neighbour],
    probabilities: Probabilities | None,
    sides: Sides,
    settings: Consensus,
    english: bool = True,
) -> Draft:
    """Drafts a chest report if there are `probabilities`, and otherwise what the captions share.

    The draft's neighbours are those that gave it a sentence, and any that leaked.
    """
    if probabilities is None:
        compose = compose_shared if english else compose_verbatim
        text, used = " ".join(compose([neighbour.text for neighbour in pool])), list(pool)
    else:
        text, used = compose_chest(pool, probabilities, settings)
        used = [neighbour for neighbour in pool if neighbour.leaked or any(neighbour is source for source in used)]
    return Draft(**{**dict(case), "concepts": [], "neighbours": used, "text": text, "system": "consensus"})
