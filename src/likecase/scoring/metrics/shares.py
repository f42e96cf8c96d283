"""Shares that are read off the drafts alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from likecase.records import Draft
from likecase.scoring.metrics.priors import cites_unseen_prior
from likecase.scoring.metrics.tokens import is_empty, tokenise
from likecase.scoring.statistics.statistic import Statistic, mean, ratio
from likecase.scoring.statistics.thresholds import FEWEST_FLAGGED


def shares(drafts: Sequence[Draft], table: Sequence[Sequence[Draft]], chest: bool) -> Iterator[Statistic]:
    """The shares of one system in `table`. One that cannot apply to any system there is left out."""
    wordings = [tokenise(draft.text, "words") for draft in drafts]
    repeats = Counter(wordings)
    distinct = mean("distinct-share", [1 / repeats[wording] for wording in wordings])
    # This share falls as cases are added, so there is no true value for an interval to cover.
    yield replace(distinct, unsupported=lambda _: ["distinct-share"])
    yield mean("empty-share", [is_empty(draft.text) for draft in drafts])
    if chest:
        yield mean("unseen-prior-share", list(map(cites_unseen_prior, drafts)))
    if any(draft.missing for system in table for draft in system):
        yield mean("missing-share", [draft.missing for draft in drafts])
    if any(draft.prompt or draft.cut_off for system in table for draft in system):
        yield mean("cut-off-share", [draft.cut_off for draft in drafts])
    if all(draft.support is not None for system in table for draft in system):
        # An empty draft counts as one unsupported sentence, or silence would be the best system.
        flags = [[True] if is_empty(d.text) else [sentence.flagged for sentence in d.support or []] for d in drafts]
        yield unsupported_share(flags)
    if any(draft.neighbours for system in table for draft in system):
        yield mean("leaked-share", [any(neighbour.leaked for neighbour in draft.neighbours) for draft in drafts])


def unsupported_share(flags: Sequence[Sequence[bool]]) -> Statistic:
    """Flagged sentences over all sentences, from each draft's flags."""

    def too_few(sums: np.ndarray) -> list[str]:
        flagged, sentences = sums.T
        return ["unsupported-share"] if min((flagged > 0).sum(), (flagged < sentences).sum()) < FEWEST_FLAGGED else []

    share = ratio("unsupported-share", list(map(sum, flags)), list(map(len, flags)))
    return replace(share, unsupported=too_few, lower_is_better=True)
