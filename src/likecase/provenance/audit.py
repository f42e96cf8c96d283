"""Checking a results folder against its own records. It needs no config, raw data or model, so it works anywhere."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import pandas as pd

from likecase.cohort.leaks import find_leaks
from likecase.cohort.store import read_cases, with_signatures
from likecase.core.hashing import hash_file
from likecase.engine.artefacts.record import FIXED, RECORD, Parent, Record, artefact_folders, files_in, read_record
from likecase.retrieval.index import ARCHIVE
from likecase.retrieval.store import FILE as NEIGHBOURS
from likecase.retrieval.store import read_neighbours


@dataclass
class Audit:
    artefacts: int = 0
    files: int = 0
    faults: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What is in order, but which a reader of the results should know."""


def audit(results: Path) -> Audit:
    records = {folder: read_record(results / folder) for folder in artefact_folders(results)}
    found = Audit(artefacts=len(records))
    damaged = set()
    for folder, record in records.items():
        if faults := list(_own_faults(results, folder, record)):
            damaged.add(folder)
            found.faults += faults
    sound = {folder: record for folder, record in records.items() if record and record.folder == folder}
    blank_evidence = lru_cache(1)(lambda cohort: with_signatures(read_cases(results / cohort), results / cohort))
    for record in sound.values():
        found.files += len(record.all_files)
        found.faults += _parent_faults(record, sound)
        pins = (parent.folder for parent in record.parents.values() if parent.pinned)
        found.remarks += [f"{record.folder}: uses the pinned checkpoint {pin}" for pin in pins]
        found.remarks += [
            f"{record.folder}: kept on {k.when[:10]} despite this: {'; '.join(k.changes)}" for k in record.kept
        ]
        reads = {record.folder, *(parent.folder for parent in record.parents.values())}
        if NEIGHBOURS in record.files and reads <= sound.keys() - damaged:
            _recheck_leaks(results, record, blank_evidence(record.parents["cohort"].folder), found)
    vouched = {name for record in sound.values() for name in record.published}
    published = (f"{top}/{name}" for top in FIXED for name in files_in(results / top))
    found.faults += [f"{name}: no record accounts for this file" for name in published if name not in vouched]
    return found


def _own_faults(results: Path, folder: str, record: Record | None) -> Iterator[str]:
    if record is None:
        yield f"{folder}/{RECORD}: {'damaged' if (results / folder / RECORD).exists() else 'missing'}"
    elif record.folder != folder:
        yield f"{folder}/{RECORD}: this is the record of {record.folder}"
    else:
        for name, file in record.all_files:
            if not (results / name).is_file():
                yield f"{name}: missing"
            elif hash_file(results / name) != file.sha256:
                yield f"{name}: its content is not what was recorded"
        for name in sorted(set(files_in(results / folder)) - record.files.keys()):
            yield f"{folder}/{name}: no record accounts for this file"


def _parent_faults(record: Record, sound: dict[str, Record]) -> Iterator[str]:
    for role, parent in record.parents.items():
        accepted = [parent.content, *(kept.contents.get(role) for kept in record.kept)]
        if parent.folder not in sound:
            yield f"{record.folder}: made from {parent.folder}, which is missing or has no sound record"
        elif sound[parent.folder].content not in accepted and not _part_is_unchanged(parent, sound[parent.folder]):
            yield f"{record.folder}: made from {parent.folder}, which has since been made again with other content"


def _part_is_unchanged(link: Parent, parent: Record) -> bool:
    """Whether the child reads only a part of its parent, and that part is unchanged."""
    return bool(link.part) and parent.parts.get(link.part, link.key) == link.key


def _recheck_leaks(results: Path, record: Record, cases: pd.DataFrame, found: Audit) -> None:
    index = record.parents.get("probes") or record.parents["index"]
    archive = pd.read_parquet(results / index.folder / ARCHIVE)
    leaks = find_leaks(cases, archive, read_neighbours(results / record.folder))
    if leaks:
        where, queries = f"{record.folder}/{NEIGHBOURS}", len({query for query, _ in leaks})
        if record.settings["retrieval"]["exclude"] == "patient":
            found.faults.append(f"{where}: {queries} cases break the leak rule")
        else:
            found.remarks.append(f"{where}: {queries} cases retrieved their own group, as `exclude: image` allows")
