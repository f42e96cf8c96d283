"""The dated entry that a run leaves when it changes an experiment's table.

An entry holds the table's numbers and its reasons but no text, so it can outlive the artefacts that `prune` removes.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from likecase.core.errors import UserError
from likecase.core.files import write_text
from likecase.engine.artefacts.code import values_of
from likecase.engine.artefacts.reasons import changed_settings, code_changes
from likecase.engine.artefacts.record import Record

HISTORY = "runs/history"
Causes = dict[str, list[str]]
"""For each difference in settings, data or code, the jobs that it entered."""
# Which of these roles there are follows from a setting, which is named instead, or changes no result.
UNNAMED_ROLES = ("system:", "shard:")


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
    """The folder of each point's scores, by the point's name."""
    swept = {role.removeprefix("scores:"): p.folder for role, p in table.parents.items() if role.startswith("scores:")}
    return swept or {"": table.folder}


def experiment_of_table(publication: Record) -> str:
    """The experiment whose table this job copied to its fixed path, or "" for any other job."""
    experiment = str(publication.settings.get("to", "")).removeprefix("metrics/")
    return experiment if f"metrics/{experiment}.csv" in publication.published else ""


def read_history(results: Path) -> dict[str, list[Entry]]:
    """Each experiment's entries, oldest first."""
    return {folder.name: _entries_in(folder) for folder in sorted((results / HISTORY).glob("*/"))}


def add_entry(results: Path, records: Mapping[str, Record], publication: Record) -> None:
    folder = results / HISTORY / experiment_of_table(publication)
    table, last = publication.parents["source"].folder, _entries_in(folder, only_last=True)
    if entry := next_entry(results, records, last, table, publication.started):
        write_entry(folder, entry)


def compare_points(records: Mapping[str, Record], old: dict[str, str], new: dict[str, str]) -> Causes:
    swept = changed_settings({"sweep": [p for p in old if p]}, {"sweep": [p for p in new if p]})
    return {why: list[str]() for why in swept} | find_causes(records, [(old[p], new[p]) for p in new if p in old])


def next_entry(
    results: Path, records: Mapping[str, Record], before: list[Entry], folder: str, when: str
) -> Entry | None:
    """The entry for the table in `folder`, unless that is the table of the last entry."""
    table, last = records[folder], next(reversed(before), None)
    if last and (last.table, last.content) == (folder, table.content):
        return None
    points, reasons = points_of(table), Causes()
    if last and last.table not in records:
        reasons = {"the table before it was pruned, so what changed is not known": []}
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


def write_entry(folder: Path, entry: Entry) -> None:
    write_text(folder / f"{entry.number:06}.json", entry.model_dump_json())


def find_causes(records: Mapping[str, Record], pairs: list[tuple[str, str]]) -> Causes:
    """Walks the lineages of pairs of an earlier and a later artefact, and names each difference where it enters."""
    causes: dict[str, dict[str, None]] = defaultdict(dict)
    waiting, seen = list(pairs), set()
    for pair in waiting:
        if pair in seen or pair[0] == pair[1]:
            continue
        seen.add(pair)
        if not all(folder in records for folder in pair):
            causes["an input changed, and its record is gone"][pair[1]] = None
            continue
        old, new = records[pair[0]], records[pair[1]]
        for why in _own_differences(old, new):
            causes[why][f"{new.rule} {new.name}"] = None
        for role, link in new.parents.items():
            before = old.parents.get(role)
            # The rest of a cohort, or where a model lies, is nothing to the job.
            if before and not (link.part and link.key == before.key):
                waiting.append((before.folder, link.folder))
    return {why: list(jobs) for why, jobs in causes.items()}


def _own_differences(old: Record, new: Record) -> Iterator[str]:
    if old.rule != new.rule:
        yield f"{new.rule} takes the place of {old.rule}"
    settings = list(changed_settings(old.settings, new.settings))
    yield from settings
    # Another kind of model reaches other code, although none was edited.
    if old.rule == new.rule and all(
        values_of(key, old.settings) == values_of(key, new.settings) for key in ("kind", "function")
    ):
        yield from code_changes(old, new)
    for role in sorted(old.parents.keys() | new.parents.keys()):
        before, after, name = old.parents.get(role), new.parents.get(role), role.partition(":")[0]
        if not (before and after):
            if not settings and not role.startswith(UNNAMED_ROLES):
                yield f"the input `{name}` was {'added' if after else 'dropped'}"
        elif before.folder != after.folder and (before.pinned or after.pinned):
            yield f"pinned: {before.folder if before.pinned else 'none'} -> {after.folder if after.pinned else 'none'}"
        elif before.folder == after.folder and not after.part and before.content != after.content:
            yield f"{after.folder} was made again, and came out different"
