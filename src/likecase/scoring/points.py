"""Paired tests between a sweep's points: each against the point that has the first value of one of its keys."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from likecase.config.scoring import Contrast
from likecase.config.sweep import Cell, is_seed
from likecase.scoring.contrasts import with_holm
from likecase.scoring.differences import DECIMALS, Estimates, Statistics, compare
from likecase.scoring.score import Table, estimate

POINTS_KEPT = 8
Cells = Mapping[str, Mapping[str, Cell]]
"""Each point's value of each swept key, by the point's name and in the sweep's order."""


def compare_points(cells: Cells, read: Callable[[str], Table]) -> pd.DataFrame:
    """Rows for `contrasts.csv`, whose systems are named POINT/SYSTEM. Only points that score the same cases are paired.

    Holm's family is a metric's tests in one repeat of the sweep. Systems with the same drafts are only listed.
    """

    @lru_cache(POINTS_KEPT)
    def measured(point: str) -> tuple[Table, Statistics, Estimates]:
        table = read(point)
        statistics = {(f"{point}/{system}", protocol): own for (system, protocol), own in table.measure()[0].items()}
        return table, statistics, estimate(statistics, table.groups, table.settings)

    parts = []
    for point, first in _pairs(cells):
        (ours, statistics, estimates), (theirs, other_statistics, other_estimates) = measured(point), measured(first)
        if _scoring(ours) != _scoring(theirs):
            continue
        rivals = _rivals(ours.names, theirs.names)
        contrasts = [Contrast(system=f"{point}/{name}", baseline=f"{first}/{other}") for name, other in rivals]
        rows = compare(
            statistics | other_statistics, estimates | other_estimates, contrasts, ours.groups, ours.settings
        )
        texts = _texts(point, ours) | _texts(first, theirs)
        same = [texts[row.system, row.protocol] == texts[row.baseline, row.protocol] for row in rows.itertuples()]
        parts.append(rows.assign(**cells[point], same_drafts=same, p=np.where(same, np.nan, rows["p"])))
    if not (parts := [part for part in parts if len(part)]):
        return pd.DataFrame()
    seeds = [key for key in next(iter(cells.values())) if is_seed(key)]
    tests = with_holm(pd.concat(parts, ignore_index=True), [*seeds, "metric"])
    return tests.assign(gain=tests["gain"] & tests["significant"]).round(DECIMALS)


def _pairs(cells: Cells) -> Iterator[tuple[str, str]]:
    """A seed's values are repeats of one experiment, so they are not tested against each other."""
    named, firsts = {tuple(own.items()): point for point, own in cells.items()}, next(iter(cells.values()))
    for point, own in cells.items():
        for key, first in firsts.items():
            if own[key] != first and not is_seed(key):
                yield point, named[tuple({**own, key: first}.items())]


def _rivals(ours: list[str], theirs: list[str]) -> list[tuple[str, str]]:
    """A system meets its namesake. Where a sweep swaps generators or strategies, it meets the one in its place."""
    new, old = ([name for name in one if name not in other] for one, other in ((ours, theirs), (theirs, ours)))
    return [(name, name) for name in ours if name in theirs] + list(zip(new, old, strict=False)) * (
        len(new) == len(old)
    )


def _scoring(table: Table) -> tuple[object, ...]:
    """What two points must share for their difference to be one of drafts: the cases, and how they are scored."""
    cases = [(draft.case_id, draft.group_id, draft.reference) for draft in table.systems[0]]
    return cases, table.settings.model_dump(exclude={"metrics", "contrasts", "published"})


def _texts(point: str, table: Table) -> dict[tuple[object, object], list[str]]:
    return {(f"{point}/{own[0].system}", own[0].protocol): [draft.text for draft in own] for own in table.systems}
