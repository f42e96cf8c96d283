"""Finding what later results have superseded."""

from pathlib import Path

from likecase.jobs.spec import Plan, artefact_folders
from likecase.provenance.record import Record, ancestry, files_in, read_record


def superseded(results: Path) -> list[str]:
    """Folders that nothing current needs, relative to `results`, children before their parents.

    Current are the published results, what the last run asked for, and all they were made from. Anything else stays
    too unless a current artefact of the same rule and name has replaced it, since another config may have asked for it.
    """
    records = {folder: record for folder in artefact_folders(results) if (record := read_record(results / folder))}
    last = _last_plan(results)
    planned = {*last.jobs, *(parent.folder for spec in last.jobs.values() for parent in spec.parents.values())}
    current = _with_ancestors(results, {name for name, record in records.items() if record.published} | planned)
    replaced = {(record.rule, record.name) for record in current.values()}
    unreplaced = {folder for folder, record in records.items() if (record.rule, record.name) not in replaced}
    kept = _with_ancestors(results, current.keys() | unreplaced)
    gone = [folder for folder in reversed(_with_ancestors(results, set(records))) if folder not in kept]
    caches = {r.context.get("cache") for r in kept.values()} | {
        spec.context.get("cache") for spec in last.jobs.values()
    }
    dropped_caches = {records[folder].context.get("cache") for folder in gone if folder in records} - caches
    abandoned = [f"scratch/{folder}" for folder in artefact_folders(results / "scratch") if folder not in planned]
    abandoned = [name for name in abandoned if any(_same_name(name, record) for record in current.values())]
    return [*gone, *sorted(cache for cache in dropped_caches if cache and (results / cache).exists()), *abandoned]


def size_of(folder: Path) -> int:
    return sum((folder / name).stat().st_size for name in files_in(folder))


def _with_ancestors(results: Path, folders: set[str]) -> dict[str, Record]:
    seen: set[str] = set()
    return {record.folder: record for folder in sorted(folders) for record in ancestry(results, folder, seen)}


def _same_name(scratch: str, record: Record) -> bool:
    return scratch.rpartition("-")[0] == f"scratch/{record.folder.rpartition('-')[0]}"


def _last_plan(results: Path) -> Plan:
    plans = sorted(results.glob("runs/*/plan.json"), key=lambda path: path.stat().st_mtime_ns)
    return Plan.model_validate_json(plans[-1].read_bytes()) if plans else Plan()
