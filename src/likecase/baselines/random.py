"""`random`: the report of any archive case outside the query's own group."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from likecase.baselines.archive import Archive, nothing_left
from likecase.baselines.copy import copied
from likecase.core.hashing import draw
from likecase.records import Draft, Evidence


def draft_random(evidence: Sequence[Evidence], archive_cases: pd.DataFrame, seed: int) -> list[Draft]:
    """Given the archive, a case's draw depends on the seed and its id alone."""
    archive = Archive(archive_cases)

    @cache
    def allowed_before_each_barred(groups: frozenset[str]) -> np.ndarray:
        barred = np.sort([row for group in groups for row in archive.rows_of[group]])
        return barred - np.arange(len(barred))

    drafts = []
    for case in evidence:
        gaps = allowed_before_each_barred(archive.own_groups(case))
        allowed = len(archive.texts) - len(gaps)
        if not allowed:
            raise nothing_left("random", case)
        pick = int(draw(seed, "random baseline", case.case_id) * allowed)
        drafts.append(copied(case, archive.source(pick + int(np.searchsorted(gaps, pick, "right"))), "random"))
    return drafts
