"""Compares two entries of an experiment's history: the numbers, their causes, and the drafts."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from likecase.core.errors import UserError
from likecase.engine.artefacts.history import Causes, Entry, compare_points
from likecase.engine.artefacts.record import Record
from likecase.provenance.names import choose
from likecase.records import read_drafts


def compare(
    results: Path, records: Mapping[str, Record], history: list[Entry], old: Entry, new: Entry, point: str = ""
) -> dict[str, Any]:
    """With `point`, a sweep stands for that point alone, which can then be compared with a table without a sweep."""
    if point:
        choose("point", point, [name for entry in (old, new) for name in entry.points if name])
        old, new = _at_point(old, point), _at_point(new, point)
    sides = {
        side: entry.model_dump(include={"number", "when", "table"}) | {"state": entry.state(records)}
        for side, entry in (("old", old), ("new", new))
    }
    kept = old.is_kept(records) and new.is_kept(records)
    causes = compare_points(records, old.points, new.points) if kept else {}
    if not causes and old.content != new.content and not (kept and point):
        causes = _recorded_causes(history, *sorted([old.number, new.number]))
    return sides | {
        "causes": [{"change": why, "jobs": jobs} for why, jobs in causes.items()],
        "numbers": list(_changed_numbers(old, new)),
        "numbers_compared": len(_by_key(old) | _by_key(new)),
        "drafts": list(_changed_drafts(results, records, old, new)) if kept else None,
    }


def _at_point(entry: Entry, point: str) -> Entry:
    if "" in entry.points:
        return entry
    if point not in entry.points:
        raise UserError(f"Entry {entry.number} has no point `{point}`.")
    return entry.model_copy(update={"points": {"": entry.points[point]}, "numbers": {"": entry.numbers[point]}})


def _recorded_causes(history: list[Entry], first: int, last: int) -> Causes:
    """What each run between the two noted at its time."""
    between = (entry for entry in history if first < entry.number <= last)
    return {f"{why} (entry {entry.number})": jobs for entry in between for why, jobs in entry.reasons.items()}


def _by_key(entry: Entry) -> dict[tuple[str, ...], dict[str, Any]]:
    return {
        (point, *row[:3]): {"value": row.value, "ci_low": row.ci_low, "ci_high": row.ci_high, "n": row.n}
        for point, rows in entry.numbers.items()
        for row in rows
    }


def _changed_numbers(old: Entry, new: Entry) -> Iterator[dict[str, Any]]:
    before, after = _by_key(old), _by_key(new)
    for key in after | before:
        if (one := before.get(key)) != (other := after.get(key)):
            values = [cell["value"] for cell in (one, other) if cell and cell["value"] is not None]
            names = dict(zip(("point", "protocol", "system", "metric"), key, strict=True))
            yield names | {"old": one, "new": other, "change": values[1] - values[0] if len(values) == 2 else None}


def _changed_drafts(results: Path, records: Mapping[str, Record], old: Entry, new: Entry) -> Iterator[dict[str, Any]]:
    """One item for each system of both tables whose cases, references or drafts differ."""
    for point in (point for point in new.points if point in old.points):
        try:
            first, second = (records[records[e.points[point]].parents["systems"].folder] for e in (old, new))
            names = [
                n for n in second.files if n.endswith(".jsonl") and first.files.get(n) not in (None, second.files[n])
            ]
            for name in names:
                if found := _compare_files(results / first.folder / name, results / second.folder / name):
                    protocol, _, system = name.removesuffix(".jsonl").partition("/")
                    yield {"point": point, "protocol": protocol, "system": system} | found
        except (KeyError, OSError, ValueError):
            raise UserError("The drafts behind these tables cannot be read. `likecase audit` says why.") from None


def _compare_files(old: Path, new: Path) -> dict[str, Any] | None:
    before, after = ({d.case_id: (d.text, d.reference) for d in read_drafts(path)} for path in (old, new))
    shared = [case for case in after if case in before]
    found = {
        "changed": [
            {"case_id": case, "old": before[case][0], "new": after[case][0]}
            for case in shared
            if before[case][0] != after[case][0]
        ],
        "references_changed": [case for case in shared if before[case][1] != after[case][1]],
        "added": [case for case in after if case not in before],
        "removed": [case for case in before if case not in after],
    }
    return {"cases": len(shared), **found} if any(found.values()) else None
