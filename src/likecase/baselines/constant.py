"""`constant`: the archive report most like the others, whatever the image shows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from likecase.baselines.archive import Archive, nothing_left
from likecase.baselines.copy import copied
from likecase.baselines.overlap import Overlap
from likecase.core.hashing import draw
from likecase.records import Draft, Evidence

FOLDS = 5


def draft_constant(evidence: Sequence[Evidence], archive_cases: pd.DataFrame, seed: int) -> list[Draft]:
    """A query that is itself in the archive gets the report chosen without its fold of whole groups."""
    archive = Archive(archive_cases)
    shuffled = sorted(archive.rows_of, key=lambda group: draw(seed, "constant baseline", group))
    fold_of = {group: place % FOLDS for place, group in enumerate(shuffled)}
    folds = np.empty(len(archive.texts), dtype=int)
    for group, rows in archive.rows_of.items():
        folds[rows] = fold_of[group]

    overlap = Overlap(archive.texts)
    chosen: dict[frozenset[int], int] = {}
    drafts = []
    for case in evidence:
        held_out = frozenset(fold_of[group] for group in archive.own_groups(case))
        if held_out not in chosen:
            kept = np.flatnonzero(~np.isin(folds, list(held_out)))
            if not len(kept):
                raise nothing_left("constant", case)
            chosen[held_out] = int(kept[overlap.with_others(kept).argmax()])
        drafts.append(copied(case, archive.source(chosen[held_out]), "constant"))
    return drafts
