"""The dated entry that a run leaves when it changes an experiment's table.

An entry holds the table's numbers and its reasons but no text, so it can outlive the artefacts that `prune` removes.
"""

import csv
import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from likecase.core.errors import UserError
from likecase.core.files import atomic_write
from likecase.engine.artefacts.causes import Causes, find_causes
from likecase.engine.artefacts.reasons import changed_settings
from likecase.engine.artefacts.record import Record

HISTORY = "runs/history"
PRUNED = "the table before it was pruned, so what changed is not known"


class Number(NamedTuple):
    protocol: str
    system: str
    metric: str
    value: float | None
    ci_low: float | None
    ci_high: float | None
    n: float | None


class Entry(BaseModel):
    number: int
    when: str
    table: str
    """The folder of the artefact that was published."""
    content: str
    points: dict[str, str]
    """The folder of each point's scores. Without a sweep there is one point, named ""."""
    numbers: dict[str, list[Number]]
    reasons: Causes
    """How it came to differ from the entry before."""

    def is_kept(self, records: Mapping[str, Record]) -> bool:
        """Whether its table is still there, and has not been made again with other content."""
        return self.table in records and records[self.table].content == self.content

    def state(self, records: Mapping[str, Record]) -> str:
        return "kept" if self.is_kept(records) else "overwritten" if self.table in records else "pruned"


def points_of(table: Record) -> dict[str, str]:
    swept = {role.removeprefix("scores:"): p.folder for role, p in table.parents.items() if role.startswith("scores:")}
    return swept or {"": table.folder}


def published_experiment(publication: Record) -> str:
    """The experiment whose table it put at the fixed path, or ""."""
    to = publication.settings.get("to", "")
    return str(to).removeprefix("metrics/") if f"{to}.csv" in publication.published else ""


def read_history(results: Path, records: Mapping[str, Record]) -> dict[str, list[Entry]]:
    """Each experiment's entries, oldest first. Before any run has kept them, they come from the tables' records."""
    if (results / HISTORY).exists():
        return {folder.name: _entries_in(folder) for folder in sorted((results / HISTORY).glob("*/"))}
    dated = [(r.started, r.name, r.folder) for r in records.values() if r.rule == "score_systems"]
    shown = ((record, published_experiment(record)) for record in records.values())
    dated += [(record.started, name, record.parents["source"].folder) for record, name in shown if name]
    history: dict[str, list[Entry]] = defaultdict(list)
    for when, experiment, folder in sorted(dated):
        # A damaged table is for the audit to report.
        with suppress(OSError, LookupError, ValueError):
            if entry := _next_entry(results, records, history[experiment], folder, when):
                history[experiment].append(entry)
    return dict(history)


def start_history(results: Path, records: Mapping[str, Record]) -> None:
    """Keeps the entries of an earlier release's tables, once. The caller holds the lock of the results folder."""
    if not (results / HISTORY).exists():
        shutil.rmtree(temporary := results / "runs/.history.part", ignore_errors=True)
        temporary.mkdir(parents=True)
        for experiment, entries in read_history(results, records).items():
            for entry in entries:
                _write(temporary / experiment, entry)
        temporary.rename(results / HISTORY)


def add_entry(results: Path, records: Mapping[str, Record], publication: Record) -> None:
    folder = results / HISTORY / published_experiment(publication)
    table, last = publication.parents["source"].folder, _entries_in(folder, only_last=True)
    if entry := _next_entry(results, records, last, table, publication.started):
        _write(folder, entry)


def compare_points(records: Mapping[str, Record], old: dict[str, str], new: dict[str, str]) -> Causes:
    swept = changed_settings({"sweep": [p for p in old if p]}, {"sweep": [p for p in new if p]})
    return {why: list[str]() for why in swept} | find_causes(records, [(old[p], new[p]) for p in new if p in old])


def _next_entry(
    results: Path, records: Mapping[str, Record], before: list[Entry], folder: str, when: str
) -> Entry | None:
    table, last = records[folder], next(reversed(before), None)
    if last and (last.table, last.content) == (folder, table.content):
        return None
    points, reasons = points_of(table), Causes()
    if last and last.table not in records:
        reasons = {PRUNED: []}
    elif last:
        reasons = compare_points(records, last.points, points) or find_causes(records, [(last.table, folder)])
    return Entry(
        number=last.number + 1 if last else 1,
        when=when,
        table=folder,
        content=table.content,
        points=points,
        numbers={point: _numbers(results / scores / "metrics.csv") for point, scores in points.items()},
        reasons=reasons or {"made again with the same settings and code" if last else "the first table": []},
    )


def _numbers(path: Path) -> list[Number]:
    with path.open(encoding="utf-8", newline="") as file:
        return [
            Number._make(
                row[key] if key in Number._fields[:3] else float(row[key]) if row[key] else None
                for key in Number._fields
            )
            for row in csv.DictReader(file)
        ]


def _entries_in(folder: Path, *, only_last: bool = False) -> list[Entry]:
    paths, entries = sorted(folder.glob("[0-9]*.json")), []
    for path in paths[-1:] if only_last else paths:
        try:
            entries.append(Entry.model_validate_json(path.read_bytes()))
        except ValueError:
            raise UserError(f"{path} is damaged. Delete it: the other entries do not need it.") from None
    return entries


def _write(folder: Path, entry: Entry) -> None:
    with atomic_write(folder / f"{entry.number:06}.json") as temporary:
        temporary.write_text(entry.model_dump_json(), encoding="utf-8")
