"""How a draft turned out against its reference: what `confidence` and `miss_risk` forecast."""

from collections.abc import Sequence
from functools import lru_cache

from likecase.consensus.notices import NOTICES
from likecase.findings.chest import are_chest_reports
from likecase.findings.observations import NO_FINDING
from likecase.findings.targets import read_claims
from likecase.findings.terms import terms
from likecase.records import Draft
from likecase.text.sentences import split_sentences


def draft_scores(drafts: Sequence[Draft]) -> list[float]:
    """What the confidence of each of one system's checked drafts forecasts."""
    # Only the images that are like a chest archive have `findings`.
    usual = [draft.findings is not None for draft in drafts if not draft.unlike_archive]
    chest = any(usual) if usual else are_chest_reports(draft.reference for draft in drafts)
    return [draft.soundness * case_f1(draft.text, draft.reference, chest) for draft in drafts]


def case_f1(text: str, reference: str, chest: bool) -> float:
    """The F1 of one draft against one report: over the 14 observations if `chest`, else over content words.

    A finding on a side that the report rules out is no match.
    """
    if not chest:
        words, true_words = _content_words(text), _content_words(reference)
        return 2 * len(words & true_words) / max(1, len(words) + len(true_words))
    ours, theirs = read_claims(text), read_claims(reference)
    misplaced = {name for name, side in ours.sides.items() if is_wrong_side(side, theirs.sides.get(name))}
    matches = (ours.observations & theirs.observations) - misplaced
    return 2 * len(matches) / max(1, len(ours.observations) + len(theirs.observations))


def is_wrong_side(side: str, true_side: str | None) -> bool:
    return true_side not in (None, side, "both")


def misses_finding(text: str, reference: str) -> bool:
    return bool(read_claims(reference).observations - read_claims(text).observations - {NO_FINDING})


@lru_cache(maxsize=2**15)
def _content_words(text: str) -> frozenset[object]:
    return frozenset().union(*(terms(sentence) for sentence in split_sentences(text) if sentence not in NOTICES))
