"""Shares that are read off the drafts alone. A new one is a line here and a line in columns.py."""

from collections import Counter
from collections.abc import Iterator, Sequence

from likecase.records import Draft
from likecase.scoring.statistic import Statistic, mean, ratio
from likecase.scoring.tokens import is_empty, tokenise


def shares(drafts: Sequence[Draft], table: Sequence[Sequence[Draft]]) -> Iterator[Statistic]:
    """The shares of one system in `table`. One that cannot apply to any system there is left out."""
    wordings = [tokenise(draft.text, "words") for draft in drafts]
    repeats = Counter(wordings)
    yield mean("distinct-share", [1 / repeats[wording] for wording in wordings])
    yield mean("empty-share", [is_empty(draft.text) for draft in drafts])
    if any(draft.prompt or draft.cut_off for system in table for draft in system):
        yield mean("cut-off-share", [draft.cut_off for draft in drafts])
    if all(draft.support is not None for system in table for draft in system):
        flags = [[sentence.flagged for sentence in draft.support or []] for draft in drafts]
        yield ratio("unsupported-share", [sum(own) for own in flags], [len(own) for own in flags])
    if any(draft.neighbours for system in table for draft in system):
        yield mean("leaked-share", [any(neighbour.leaked for neighbour in draft.neighbours) for draft in drafts])
