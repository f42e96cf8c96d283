"""A paper's supplement: what others need to check an experiment's numbers, and no patient's text, id or path.

Of a case only the terms that it adds to each metric's totals leave, and its levels of the subgroups. A metric's raw
numbers stay behind, since some are embeddings of the reports.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
import yaml

from likecase.config.sweep import is_seed
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION, check_writable, write_text
from likecase.core.spreadsheets import csv_text
from likecase.engine.artefacts.record import Record
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.table_inputs import read_table
from likecase.provenance.export import export_config, export_table
from likecase.provenance.methods import describe_methods
from likecase.provenance.recompute import rebuild
from likecase.provenance.trace import Table, publication
from likecase.scoring import score
from likecase.scoring.differences import CONTRAST_COLUMNS
from likecase.scoring.subgroups import SCORE_COLUMNS, TEST_COLUMNS
from likecase.scoring.tables.columns import PUBLISHED
from likecase.scoring.tables.files import read_metrics

VERDICT = ["p_holm", "significant", "gain"]
# The tables that leave, and their columns that do.
TABLES = {
    "metrics.csv": [*score.METRIC_COLUMNS, "lower_is_better", "synthetic"],
    "contrasts.csv": [*CONTRAST_COLUMNS, *VERDICT],
    "subgroups.csv": SCORE_COLUMNS,
    "subgroup_tests.csv": [*TEST_COLUMNS, *VERDICT],
}
README = Path(__file__).with_name("supplement.md")
Pseudonyms = Mapping[tuple[str, str], str]
"""By `case` or `group`, and the id."""


def write_supplement(table: Table, out: Path) -> None:
    """Pseudonyms are drawn at random and kept nowhere. A sweep's points share them, so that they stay paired."""
    check_writable(out)
    if out.is_dir() and any(out.iterdir()):
        raise UserError(f"{out} is not empty. Name a new folder, so that nothing else is sent with the supplement.")
    pseudonyms: Pseudonyms = defaultdict(lambda: f"x{secrets.token_hex(8)}")
    provenance = export_table(table)
    files = {
        "README.md": README.read_text(),
        "methods.md": describe_methods(table, provenance["artefacts"]),
        "config.yaml": _config(table),
        "provenance.json": _json(provenance),
    }
    for point, record in table.points.items():
        files |= {str(PurePath(point, name)): text for name, text in _point(table.results, record, pseudonyms)}
    if len(between := table.tests_between_points()):
        seeds = [key for key in table.cells(next(iter(table.points))) if is_seed(key)]
        files["contrasts.csv"] = _csv(between[[*seeds, *TABLES["contrasts.csv"], "same_drafts"]])
    for name, text in files.items():
        write_text(out / name, text)


def _config(table: Table) -> str:
    name = table.experiment.partition("/")[0]
    frozen = table.results / "runs" / publication(table.results, name).run / "config.yaml"
    if not frozen.exists():
        return "# The run's config was not kept. provenance.json has the settings of each step.\n"
    config = export_config(yaml.safe_load(frozen.read_bytes()), name)
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, width=120)
    return f"# Paths, and any other text that may be private, are null.\n{text}"


def _point(results: Path, record: Record, pseudonyms: Pseudonyms) -> Iterator[tuple[str, str]]:
    """Yields the name and the text of each file of one table."""
    job = Job(record, results / record.folder, results=results)
    scored, stored = read_table(job), job.parent_if_any("levels")
    ids = [draft.case_id for draft in scored.systems[0]]
    levels = pd.read_parquet(stored / "levels.parquet").loc[ids] if stored else pd.DataFrame(index=ids)
    names = [(pseudonyms["case", one.case_id], pseudonyms["group", one.group_id]) for one in scored.systems[0]]
    cases, terms = pd.DataFrame(names, columns=["case", "group"]), _terms(scored, pseudonyms)
    _check(terms, scored, read_metrics(job.out / "metrics.csv"))
    # In the order of their ids, the rows would give the pseudonyms away.
    yield "cases.csv", _csv(cases.join(levels.astype(str).add_prefix("by:").reset_index(drop=True)).sort_values("case"))
    yield "scores.csv", _csv(terms)
    yield "scoring.json", _json(_scoring(scored))
    # Some scores, such as CIDEr, depend on the other cases of their level.
    by_level = [
        _terms(scored.only(np.flatnonzero(column == level)), pseudonyms).assign(subgroup=subgroup, level=level)
        for subgroup, column in levels.items()
        for level in column.cat.remove_unused_categories().cat.categories
    ]
    if by_level:
        yield "subgroup_scores.csv", _csv(pd.concat(by_level))
    for name, columns in TABLES.items():
        if (job.out / name).exists():
            rows = pd.read_csv(job.out / name, dtype=str, keep_default_na=False).filter(columns)
            yield name, rows.to_csv(index=False, lineterminator="\n")


def _terms(table: score.Table, pseudonyms: Pseudonyms) -> pd.DataFrame:
    """A row for each system and case. A statistic's columns are named after its first metric."""
    cases, parts = [pseudonyms["case", draft.case_id] for draft in table.systems[0]], []
    for (system, protocol), statistics in table.measure()[0].items():
        terms = {
            f"{next(iter(statistic.values()))}:{place}": column
            for statistic in statistics
            for place, column in enumerate(statistic.counts.T, 1)
        }
        parts.append(pd.DataFrame({"system": system, "protocol": protocol, "case": cases} | terms).sort_values("case"))
    return pd.concat(parts, ignore_index=True)


def _check(terms: pd.DataFrame, table: score.Table, shown: pd.DataFrame) -> None:
    """Cheap metrics were scored again just now, by code that may have changed since the table was made."""
    values = {
        (*key, metric): value
        for key, statistics in rebuild(terms, table.entries).items()
        for statistic in statistics
        for metric, value in statistic.values().items()
    }
    for row in shown[shown["protocol"] != PUBLISHED].to_dict("records"):
        again = values.get((row["system"], row["protocol"], row["metric"]), np.inf)
        if not np.isclose(again, row["value"], atol=1e-9, equal_nan=True):
            raise UserError(
                f"The cases no longer give the table's {row['metric']} for {row['system']}, so the metric has changed "
                "or does not repeat itself. Bring the table up to date with `likecase run`, and try again."
            )


def _scoring(table: score.Table) -> dict[str, Any]:
    own = {
        name: entry.model_dump(mode="json", include={"rows", "lower_is_better", "range"})
        | {"function": PurePath(entry.function).name}
        for name, entry in table.own.items()
    }
    settings = table.settings.model_dump(mode="json", include={"metrics", "contrasts", "seed", "resamples"})
    return {"format_version": FORMAT_VERSION, "settings": settings, "own": own}


def _csv(table: pd.DataFrame) -> str:
    return csv_text(table, float_format="%.15g")


def _json(value: Any) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"
