"""`copy`: the nearest neighbour's report."""

from collections.abc import Sequence

from likecase.records import Draft, Evidence, Neighbour


def draft_copy(evidence: Sequence[Evidence]) -> list[Draft]:
    return [copied(case, case.neighbours[0], "copy") for case in evidence]


def copied(case: Evidence, source: Neighbour, system: str) -> Draft:
    """A draft that is another case's report, with that case as its only evidence."""
    return Draft(**{**dict(case), "concepts": [], "neighbours": [source], "text": source.text, "system": system})
