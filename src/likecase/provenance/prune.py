"""Finding what later results have superseded."""

from datetime import UTC, datetime
from pathlib import Path

from likecase.artefacts.frozen import Plan
from likecase.artefacts.record import Record, all_records, ancestry, artefact_folders, files_in


def superseded(results: Path) -> list[str]:
    """Folders that nothing current needs, relative to `results`, children before their parents.

    Current are the published results, what the last run asked for, and all they were made from. Anything else stays
    too unless a later, current artefact of the same name has replaced it: another config may have asked for it.
    """
    records = all_records(results)
    last = _last_plan(results)
    planned = {*last.jobs, *(parent.folder for spec in last.jobs.values() for parent in spec.parents.values())}
    current = _with_ancestors(results, {name for name, record in records.items() if record.published} | planned)
    unreplaced = {name for name, record in records.items() if not _is_replaced(name, record.started, current)}
    kept = _with_ancestors(results, current.keys() | unreplaced)
    gone = [folder for folder in reversed(_with_ancestors(results, set(records))) if folder not in kept]
    caches = {r.context.get("cache") for r in kept.values()} | {
        spec.context.get("cache") for spec in last.jobs.values()
    }
    dropped_caches = {records[folder].context.get("cache") for folder in gone if folder in records} - caches
    abandoned = [
        f"scratch/{folder}"
        for folder in artefact_folders(results / "scratch")
        if folder not in planned and _is_replaced(folder, _touched(results / "scratch" / folder), current)
    ]
    return [*gone, *sorted(cache for cache in dropped_caches if cache and (results / cache).exists()), *abandoned]


def size_of(folder: Path) -> int:
    return sum((folder / name).stat().st_size for name in files_in(folder))


def _with_ancestors(results: Path, folders: set[str]) -> dict[str, Record]:
    seen: set[str] = set()
    return {record.folder: record for folder in sorted(folders) for record in ancestry(results, folder, seen)}


def _is_replaced(folder: str, made: str, current: dict[str, Record]) -> bool:
    name = folder.rpartition("-")[0]
    return any(other.rpartition("-")[0] == name and record.started > made for other, record in current.items())


def _touched(folder: Path) -> str:
    return datetime.fromtimestamp(folder.stat().st_mtime, UTC).isoformat(timespec="microseconds")


def _last_plan(results: Path) -> Plan:
    plans = sorted(results.glob("runs/*/plan.json"), key=lambda path: path.stat().st_mtime_ns)
    return Plan.model_validate_json(plans[-1].read_bytes()) if plans else Plan()
