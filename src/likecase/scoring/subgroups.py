"""Scores each level of a subgroup by itself, and tests whether a system's lead differs between levels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from likecase.config.scoring import Contrast
from likecase.scoring.contrasts import plan_contrasts, with_holm
from likecase.scoring.differences import DECIMALS, leads_of
from likecase.scoring.levels import UNKNOWN
from likecase.scoring.score import Table, estimate
from likecase.scoring.statistics.intervals import Estimate
from likecase.scoring.tables.system_names import controlled_by

SCORE_COLUMNS = ["subgroup", "level", "system", "protocol", "metric", "value", "ci_low", "ci_high", "n", "groups"]
TEST_COLUMNS = [
    *("subgroup", "level", "other_level", "system", "baseline", "protocol", "metric"),
    *("lead", "other_lead", "difference", "ci_low", "ci_high", "p"),
]
Leads = dict[tuple[str, str, str, str], Estimate]
"""By system, baseline, protocol and metric."""


def score_subgroups(table: Table, levels: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The tables `subgroups` and `subgroup_tests`. `levels` has a categorical column for each subgroup, by case id."""
    levels, contrasts = levels.loc[[draft.case_id for draft in table.systems[0]]], _contrasts(table)
    scores: list[tuple[Any, ...]] = []
    tests: list[tuple[Any, ...]] = []
    for subgroup, column in levels.items():
        leads: dict[str, Leads] = {}
        for level in column.cat.remove_unused_categories().cat.categories:
            part = table.only(np.flatnonzero(column == level))
            statistics = part.measure()[0]
            estimates = estimate(statistics, part.groups, part.settings)
            sizes = len(part.groups), int(part.groups.max()) + 1
            scores += [
                (subgroup, level, *key, metric, found.value, *found.interval(), *sizes)
                for key, own in estimates.items()
                for metric, found in own.items()
            ]
            leads[level] = leads_of(statistics, estimates, contrasts, part.groups)
        # Each level is set against the largest.
        known = column[column != UNKNOWN]
        for level in leads.keys() - {UNKNOWN} if len(known) else ():
            if level != (largest := known.value_counts(sort=False).idxmax()):
                tests += [(subgroup, level, largest, *row) for row in _differences(leads[level], leads[largest])]
    tested = pd.DataFrame(tests, columns=TEST_COLUMNS).sort_values(["subgroup", "level"], kind="stable")
    return {
        "subgroups": pd.DataFrame(scores, columns=SCORE_COLUMNS).round(DECIMALS),
        "subgroup_tests": with_holm(tested, ["subgroup", "metric"]).round(DECIMALS),
    }


def _contrasts(table: Table) -> Sequence[Contrast]:
    """The table's own. By default each system also meets `constant`, or else the first one."""
    names, declared = table.names, table.settings.contrasts
    planned, first = plan_contrasts(names, declared), "constant" if "constant" in names else names[0]
    met = {first, *(contrast.baseline for contrast in planned if contrast.system == first)}
    others = (name for name in names if name not in met and not controlled_by(name))
    more = [Contrast(system=name, baseline=first) for name in others if declared is None]
    return list(dict.fromkeys([*planned, *more]))


def _differences(leads: Leads, others: Leads) -> Iterator[tuple[Any, ...]]:
    for key, lead in leads.items():
        if other := others.get(key):
            apart = lead.apart_from(other)
            p = apart.p_value() if apart.supported else np.nan
            yield *key, lead.value, other.value, apart.value, *apart.interval(), p
