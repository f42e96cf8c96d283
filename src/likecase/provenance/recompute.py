"""Computes an experiment's scores, intervals and tests again, from its supplement alone."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.config.metrics import BuiltInMetric, Metric
from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.core.files import read_json
from likecase.findings.observations import OBSERVATIONS
from likecase.records import Draft
from likecase.scoring.contrasts import with_holm
from likecase.scoring.differences import Statistics, compare
from likecase.scoring.metrics.shares import shares, unsupported_share
from likecase.scoring.metrics.summaries import Scored, mean_of, summarise
from likecase.scoring.score import Table, estimate
from likecase.scoring.statistics.statistic import Statistic, mean
from likecase.scoring.subgroups import score_subgroups
from likecase.scoring.tables.files import read_contrasts

TEST = ["system", "baseline", "protocol", "metric"]
NAMES = ("system", "protocol", "case", "group", "subgroup", "level")


@dataclass
class TableOfTerms(Table):
    """A table whose drafts have no text. Its statistics come from the terms of the cases that it has."""

    terms: Mapping[frozenset[str], pd.DataFrame] = field(default_factory=dict)

    def measure(self) -> tuple[Statistics, pd.DataFrame]:
        return rebuild(self.terms[frozenset(draft.case_id for draft in self.systems[0])], self.entries), pd.DataFrame()


def recompute(folder: str | Path) -> dict[str, pd.DataFrame]:
    """Returns each table of a supplement by its file's name, such as `metrics.csv` or `POINT/contrasts.csv`."""
    folder, found = Path(folder), dict[str, pd.DataFrame]()
    tables = {file.parent: _open(file.parent) for file in sorted(folder.glob("**/scoring.json"))}
    if not tables:
        raise UserError(f"{folder} is no supplement: it holds no scoring.json.")
    for point, table in tables.items():
        found |= {(point / name).relative_to(folder).as_posix(): rows for name, rows in _tables(point, table)}
    if folder not in tables and (folder / "contrasts.csv").exists():
        by_name = {point.name: table for point, table in tables.items()}
        found["contrasts.csv"] = _between_points(read_contrasts(folder / "contrasts.csv"), by_name)
    return found


def rebuild(terms: pd.DataFrame, entries: Mapping[str, Metric]) -> Statistics:
    """Gives each system's terms back their metrics' formulas."""
    columns: dict[str, list[str]] = {}
    for column in terms.filter(like=":"):
        columns.setdefault(str(column).rpartition(":")[0], []).append(str(column))
    formulas = {next(iter(one.values())): one for one in _formulas(entries, columns)}
    return {
        (str(system), str(protocol)): [
            replace(formulas.get(name) or mean(name, [0]), counts=rows[own].to_numpy(float))
            for name, own in columns.items()
            if rows[own[0]].notna().all()
        ]
        for (system, protocol), rows in terms.groupby(["system", "protocol"], sort=False)
    }


def _formulas(entries: Mapping[str, Metric], columns: Mapping[str, list[str]]) -> Iterator[Statistic]:
    """Yields the statistics of made-up cases, whose formulas are those of any cases. Other shares are plain means."""
    for name, entry in entries.items():
        if isinstance(entry, BuiltInMetric) and entry.summary:
            width = 2 * len(OBSERVATIONS) if entry.labels else len(columns[entry.rows[0]])
            yield from summarise(name, entry, [Scored(name, np.ones((2, width)), np.zeros(2, bool), np.arange(2))])[0]
        else:
            yield from (mean_of(row, entry, np.zeros(1)) for row in entry.rows or [name])
    yield from shares([_draft("", "", "", "")], [], chest=True)
    yield unsupported_share([[True]])


def _open(folder: Path) -> TableOfTerms:
    scoring, terms = read_json(folder / "scoring.json"), _read(folder / "scores.csv")
    cases = _read(folder / "cases.csv")[["case", "group"]].to_numpy()
    keys = terms[["system", "protocol"]].drop_duplicates().to_numpy()
    parts = [terms]
    if (folder / "subgroup_scores.csv").exists():
        parts += [rows for _, rows in _read(folder / "subgroup_scores.csv").groupby(["subgroup", "level"])]
    return TableOfTerms(
        [[_draft(*key, *case) for case in cases] for key in keys],
        Scoring(**scoring["settings"]),
        {name: Metric(**entry) for name, entry in scoring["own"].items()},
        terms={frozenset(rows["case"]): rows for rows in parts},
    )


def _tables(folder: Path, table: TableOfTerms) -> Iterator[tuple[str, pd.DataFrame]]:
    statistics = table.measure()[0]
    estimates = estimate(statistics, table.groups, table.settings)
    rows = [(*key, name, one.value, *one.interval()) for key, own in estimates.items() for name, one in own.items()]
    yield "metrics.csv", pd.DataFrame(rows, columns=["system", "protocol", "metric", "value", "ci_low", "ci_high"])
    tests = list(read_contrasts(folder / "contrasts.csv")[TEST].itertuples(index=False))
    yield "contrasts.csv", compare(statistics, estimates, [], table.groups, table.settings, tests)
    if (folder / "subgroups.csv").exists():
        cases = pd.read_csv(folder / "cases.csv", dtype=str, keep_default_na=False, index_col="case")
        orders = _read(folder / "subgroup_scores.csv").groupby("subgroup", sort=False)["level"].unique()
        levels = {name: cases[f"by:{name}"].astype(pd.CategoricalDtype(order)) for name, order in orders.items()}
        yield from ((f"{name}.csv", own) for name, own in score_subgroups(table, pd.DataFrame(levels)).items())


def _between_points(listed: pd.DataFrame, tables: Mapping[str, TableOfTerms]) -> pd.DataFrame:
    parts, seeds = [], list(listed.columns[: list(listed.columns).index("system")])
    for points, rows in listed.groupby([listed[side].str.partition("/")[0] for side in TEST[:2]], sort=False):
        pair = {str(point): tables[str(point)] for point in points}
        statistics = {
            (f"{point}/{system}", protocol): own
            for point, table in pair.items()
            for (system, protocol), own in table.measure()[0].items()
        }
        table, tests = pair[str(points[0])], list(rows[TEST].itertuples(index=False))
        estimates = estimate(statistics, table.groups, table.settings)
        found = compare(statistics, estimates, [], table.groups, table.settings, tests)
        parts.append(rows[[*seeds, *TEST, "same_drafts"]].merge(found, on=TEST))
    joined = pd.concat(parts, ignore_index=True)
    joined = with_holm(joined.assign(p=joined["p"].mask(joined["same_drafts"])), [*seeds, "metric"])
    return joined.assign(gain=joined["gain"] & joined["significant"])


def _draft(system: str, protocol: str, case: str, group: str) -> Draft:
    nothing = dict.fromkeys(("image", "image_hash", "reference", "text"), "")
    return Draft.model_validate({"system": system, "protocol": protocol, "case_id": case, "group_id": group} | nothing)


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=dict.fromkeys(NAMES, str), keep_default_na=False, na_values=[""])
