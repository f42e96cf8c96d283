"""`consensus`: a report from the image's likely findings and the neighbours' sentences, with no language model."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from likecase.consensus.candidates import Candidate, lent_by
from likecase.consensus.captions import compose_caption, hedge_caption
from likecase.consensus.claims import Claim, Probabilities, choose_claims, fit_thresholds, undeniable
from likecase.consensus.compose import Composer
from likecase.consensus.matches import tokens_of
from likecase.consensus.notices import NOTHING_LIKELY, UNLIKE_ARCHIVE
from likecase.consensus.wording import PHRASES, state
from likecase.findings.observations import OBSERVATIONS
from likecase.findings.targets import Sides
from likecase.records import Draft, Evidence, Neighbour

# The cost of a word is tuned in so many steps, on so many cases.
LENGTH_STEPS, LENGTH_CASES = 3, 150
# A draft's length falls as about this power of the cost of a word.
ELASTICITY = 0.55


class Consensus(BaseModel):
    thresholds: dict[str, float] = {}
    """For each observation, the probability from which it is stated."""
    threshold: float = 0.3
    """The same for an observation that has none of its own."""
    word_cost: float = 0.23
    """What each word must earn in expected matches, which sets the length."""

    def claims(self, probabilities: Probabilities, sides: Sides) -> list[Claim]:
        return choose_claims(probabilities, sides, dict.fromkeys(OBSERVATIONS, self.threshold) | self.thresholds)


def tune_consensus(
    references: Sequence[str],
    pools: Sequence[Sequence[Neighbour]],
    probabilities: Sequence[Probabilities],
    sides: Sequence[Sides],
) -> Consensus:
    """Tunes on validation cases: the thresholds with the best F1, then drafts as long as the reports."""
    settings = Consensus(thresholds=fit_thresholds(probabilities))
    wanted = max(1, fmean(len(tokens_of(reference)) for reference in references))
    cases = list(zip(pools, probabilities, sides, strict=True))[:LENGTH_CASES]
    for _ in range(LENGTH_STEPS):
        written = fmean(len(tokens_of(compose_chest(*case, settings)[0])) for case in cases)
        factor = math.exp(np.clip(math.log(written / wanted) / ELASTICITY, -0.5, 0.5))
        settings.word_cost = round(settings.word_cost * factor, 4)
    return settings


def compose_chest(
    neighbours: Sequence[Neighbour], probabilities: Probabilities, sides: Sides, settings: Consensus
) -> tuple[str, set[int]]:
    """The report, findings first, and the place of the nearest neighbour that backs each of its sentences."""
    texts = [neighbour.text for neighbour in neighbours]
    claims = settings.claims(probabilities, sides)
    sources = dict(state(claim, texts) for claim in claims if claim.target in PHRASES)

    stated, doubted = {claim.target for claim in claims}, undeniable(probabilities)
    offered: dict[str, tuple[Candidate, int]] = {}
    for place, text in enumerate(texts):
        for candidate in lent_by(text):
            offered.setdefault(candidate.text, (candidate, place))
    allowed = [one for one, _ in offered.values() if one.denies.isdisjoint(doubted) and one.excludes.isdisjoint(stated)]
    for candidate in Composer(texts, " ".join(sources), settings.word_cost).compose(allowed):
        sources[candidate.text] = offered[candidate.text][1]
    return " ".join(sources) or NOTHING_LIKELY, _backers(sources)


def hedge_chest(
    neighbours: Sequence[Neighbour], probabilities: Probabilities, settings: Consensus
) -> tuple[str, set[int]]:
    """What `compose_chest` gives, for an image that is unlike the archive: likely findings as possible, and no denial.

    Incidental findings and devices are not named alone, since such a report would read as otherwise normal.
    """
    claims = [claim._replace(flat=False) for claim in settings.claims(probabilities, {}) if claim.target in PHRASES]
    if not any(claim.target in OBSERVATIONS and claim.target != "Support Devices" for claim in claims):
        claims = []
    sources = dict(state(claim, [neighbour.text for neighbour in neighbours]) for claim in claims)
    return " ".join([UNLIKE_ARCHIVE, *sources]), _backers(sources)


def _backers(sources: dict[str, int | None]) -> set[int]:
    return {place for place in sources.values() if place is not None} or {0}


def draft_consensus(
    case: Evidence,
    pool: Sequence[Neighbour],
    probabilities: Probabilities | None,
    sides: Sides,
    settings: Consensus,
    english: bool = True,
    unlike: bool = False,
) -> Draft:
    """Drafts a chest report if there are `probabilities`, and otherwise what the captions have in common.

    A chest draft's neighbours are those that back one of its sentences, and any that leaked. The draft of an
    image that is `unlike` the archive says so, and hedges the rest. In a language other than English it says no more.
    """
    if probabilities is None:
        text, disagree = compose_caption([neighbour.text for neighbour in pool], english)
        used = list(pool)
        if unlike:
            text = " ".join([UNLIKE_ARCHIVE, *(hedge_caption(text) if english else [])])
    else:
        disagree = None
        if unlike:
            text, places = hedge_chest(pool, probabilities, settings)
        else:
            text, places = compose_chest(pool, probabilities, sides, settings)
        used = [neighbour for place, neighbour in enumerate(pool) if neighbour.leaked or place in places]
    drafted = {"text": text, "system": "consensus", "neighbours_disagree": disagree}
    return Draft(**{**dict(case), "concepts": [], "neighbours": used, **drafted})
