"""What the case browser filters and sorts by: a few numbers for each case and system."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from likecase.findings.agreement import is_on_wrong_side
from likecase.findings.clauses import DENIED
from likecase.findings.labeler import present
from likecase.findings.mentions import Mention, find_mentions
from likecase.findings.observations import OBSERVATIONS
from likecase.records import Draft

_WORD = re.compile(r"\w+")


def list_cases(cases: Mapping[str, Sequence[Draft]], mapped: Collection[str], *, chest: bool) -> dict[str, Any]:
    """Columns in the order of `cases`, each of which has every system's draft. Findings are bits of an integer."""
    systems = list(zip(*cases.values(), strict=True))
    references = [draft.reference for draft in systems[0]]
    return {
        "ids": list(cases),
        "references": references,
        "mapped": [int(case_id in mapped) for case_id in cases],
        "observations": OBSERVATIONS if chest else (),
        "findings": _findings(references) if chest else None,
        "systems": [
            {
                "system": drafts[0].system,
                "protocol": drafts[0].protocol,
                "overlap": [round(word_overlap(draft.text, draft.reference), 3) for draft in drafts],
                "findings": _findings([draft.text for draft in drafts]) if chest else None,
                "wrongSide": [_bits(wrong_sides(one.text, one.reference)) for one in drafts] if chest else None,
                "flagged": _if_any([_flagged(draft) for draft in drafts]),
                "confidence": _if_any([draft.confidence and round(draft.confidence, 3) for draft in drafts]),
                "missRisk": _if_any([draft.miss_risk and round(draft.miss_risk, 3) for draft in drafts]),
                "faulty": _if_any([len(draft.faults) or None for draft in drafts]),
                "disagree": _if_any([draft.neighbours_disagree for draft in drafts]),
                "unlike": _if_any([draft.unlike_archive for draft in drafts]),
            }
            for drafts in systems
        ],
    }


def word_overlap(text: str, reference: str) -> float:
    """The F1 of the two texts' words. It serves to find bad drafts quickly, whichever metrics the experiment has."""
    ours, theirs = (Counter(_WORD.findall(words.lower())) for words in (text, reference))
    return 2 * (ours & theirs).total() / max(1, ours.total() + theirs.total())


def wrong_sides(text: str, reference: str) -> set[str]:
    """The observations that both texts state, but the draft on a side where the reference does not have them."""
    return {one.observation for one in _stated(text) if one.observation and is_on_wrong_side(one, _stated(reference))}


@lru_cache(maxsize=2**14)
def _stated(text: str) -> frozenset[Mention]:
    return frozenset(one._replace(start=0, end=0, sentence=0) for one in find_mentions(text) if one.polarity != DENIED)


def _bits(observations: Collection[str]) -> int:
    return sum(1 << OBSERVATIONS.index(name) for name in observations)


def _findings(texts: Sequence[str]) -> list[int]:
    bits: list[int] = (present(texts) @ (1 << np.arange(len(OBSERVATIONS)))).tolist()
    return bits


def _flagged(draft: Draft) -> int | None:
    return None if draft.support is None else sum(support.flagged for support in draft.support)


def _if_any(values: list[Any]) -> list[Any] | None:
    return values if any(value is not None for value in values) else None
