"""The option `--by` of `likecase score`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from likecase.config.datasets import Declared
from likecase.core.errors import UserError
from likecase.core.terminal import printable
from likecase.records import Draft
from likecase.scoring.levels import as_levels, normal_levels
from likecase.scoring.predictions import BY
from likecase.scoring.tables.columns import headline, title


def parse_by(options: Sequence[str]) -> dict[str, list[float]]:
    """The cuts of each column, from words such as `sex` and `age=40,65`."""
    by = {}
    for name, _, cuts in (option.partition("=") for option in options):
        numbers = pd.to_numeric(pd.Series(cuts.split(",") if cuts else [], dtype=str), errors="coerce")
        if name.strip() in by or not np.isfinite(numbers).all():
            raise UserError("Write --by once for each column: as COLUMN, or as COLUMN=40,65 to cut it into ranges.")
        by[name.strip()] = sorted(set(map(float, numbers)))
    return by


def read_levels(systems: Sequence[list[Draft]], by: Mapping[str, list[float]], declared: Declared) -> pd.DataFrame:
    levels, ids = {}, [draft.case_id for draft in systems[0]]
    for name, cuts in by.items():
        given = {tuple(draft.fields[BY + name] for draft in own) for own in systems if BY + name in own[0].fields}
        if len(given) > 1:
            raise UserError(f"The files give some cases different values of `{name}`. Make them the same.")
        if given:
            values = pd.Series(given.pop(), ids)
        elif name == "normal":
            values = normal_levels(pd.Series([draft.reference for draft in systems[0]], ids), declared)
        else:
            raise UserError(f"--by names `{name}`, but no file has such a column.")
        levels[name] = as_levels(name, values, cuts)
    return pd.DataFrame(levels)


def subgroup_table(subgroups: pd.DataFrame, subgroup_tests: pd.DataFrame) -> Group:
    """The main metrics in each level, and the leads that differ between levels."""
    metrics = [metric for metric in headline(subgroups["metric"]) if metric in set(subgroups["metric"])]
    table = Table(
        "Subgroup", "Cases", "System", *(Column(Text(title(metric))) for metric in metrics), box=box.SIMPLE_HEAD
    )
    for (subgroup, level, count, system, _), rows in subgroups.groupby(
        ["subgroup", "level", "n", "system", "protocol"], sort=False
    ):
        cells = (
            _cell(*found)
            for found in rows.set_index("metric").reindex(metrics)[["value", "ci_low", "ci_high"]].to_numpy()
        )
        table.add_row(*(Text(printable(text)) for text in (f"{subgroup}: {level}", f"{count:,}", str(system))), *cells)
    differing = [
        f"In {title(row['metric'])}, {row['system']} leads {row['baseline']} by {row['lead']:+.3f} where "
        f"{row['subgroup']} is {row['level']}, and by {row['other_lead']:+.3f} where it is {row['other_level']} "
        f"(p = {row['p_holm']:.2g})."
        for row in subgroup_tests[subgroup_tests["significant"]].to_dict("records")
    ]
    untested = (
        "No lead was tested." if subgroup_tests["p"].isna().all() else "No lead differs significantly between levels."
    )
    return Group(table, *(Text(printable(line)) for line in differing or [untested]))


def _cell(value: float, low: float, high: float) -> Text:
    return Text(f"{value:.3f}" + ("" if pd.isna(low) else f"\n[{low:.3f}, {high:.3f}]"))
