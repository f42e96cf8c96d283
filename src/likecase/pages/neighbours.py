"""The archive's cases behind one case's drafts: those that a system was given, and those that a sentence cites."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likecase.pages.thumbnails import NEIGHBOUR_SIDE, Thumbnails
from likecase.records import Draft, Neighbour, Source

MOST_NEIGHBOURS = 10


@dataclass
class Archive:
    """What a page knows of the archive, beyond what the drafts hold."""

    images: Mapping[str, str | Path]
    """Its image files, by case id."""
    retrieved: Mapping[str, Sequence[Neighbour]] = field(default_factory=dict)
    """The neighbours that drafts were checked against, by the drafts' case id."""
    ranked_by: Mapping[str, str] = field(default_factory=dict)
    """Whether each system's scores compare the `image` or its predicted `findings`."""


def list_neighbours(drafts: Sequence[Draft], archive: Archive, thumbnails: Thumbnails) -> list[dict[str, Any]]:
    """Lists each given or cited case once. One whose report is unknown has the sentences cited as its text."""
    listed = []
    known: dict[str, list[Neighbour]] = {}
    quoted: dict[str, dict[str, None]] = {}
    for neighbour in archive.retrieved.get(drafts[0].case_id, []):
        known.setdefault(neighbour.case_id, []).append(neighbour)
    for draft in drafts:
        for neighbour in draft.neighbours:
            known.setdefault(neighbour.case_id, []).append(neighbour)
        for source in _cited(draft):
            quoted.setdefault(source.case_id, {})[source.sentence] = None
    for case_id in dict.fromkeys(case_id for draft in drafts for case_id in shown_ids(draft)):
        copies, file = known.get(case_id, []), archive.images.get(case_id)
        entry = {
            "case_id": case_id,
            # A prompt may hold only the start of a report.
            "text": max((copy.text for copy in copies), key=len) if copies else " … ".join(quoted[case_id]),
            "only_quoted": not copies,
            "leaked": any(copy.leaked for copy in copies),
            "image": thumbnails.number(file, NEIGHBOUR_SIDE) if file else None,
        }
        listed.append(entry)
    return listed


def describe_evidence(draft: Draft, places: Mapping[str, int], ranked_by: str) -> dict[str, Any]:
    """A draft's cases, as `places` in the case's list. One that it cites but was not given has no score."""
    scores = {neighbour.case_id: neighbour.score for neighbour in draft.neighbours}
    shown = [[places[case_id], scores.get(case_id)] for case_id in shown_ids(draft)]
    return {"neighbours": shown, "ranked_by": ranked_by, "neighbours_left_out": len(scores.keys() - shown_ids(draft))}


def shown_ids(draft: Draft) -> list[str]:
    """The ids of a draft's first neighbours, and then of every other case that it cites."""
    first = (neighbour.case_id for neighbour in draft.neighbours[:MOST_NEIGHBOURS])
    return list(dict.fromkeys([*first, *(source.case_id for source in _cited(draft))]))


def _cited(draft: Draft) -> Iterator[Source]:
    for support in draft.support or []:
        yield from (*support.sources, *support.against)
