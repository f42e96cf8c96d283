"""provenance.json: what an artefact holds, and what really made it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION, read_json, write_json
from likecase.core.hashing import digest, hash_file

RECORD = "provenance.json"
# Snakemake's declared output. It deletes that before and after a failed job, so the artefact must not depend on it.
MARKER = "done"


class File(BaseModel):
    sha256: str
    bytes: int

    @classmethod
    def at(cls, path: Path) -> "File":
        return cls(sha256=hash_file(path), bytes=path.stat().st_size)


class Parent(BaseModel):
    folder: str
    """Relative to the results folder, so that the folder can be moved."""
    key: str
    """What of the parent entered the child's fingerprint."""
    content: str = ""
    """The parent's `content` when the child was made."""
    pinned: bool = False


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    rule: str
    name: str
    folder: str
    fingerprint: str
    settings: dict[str, Any]
    code: dict[str, str]
    parents: dict[str, Parent]
    context: dict[str, Any]
    """Batch sizes, the shard and cache folders: used, but not part of the fingerprint."""
    files: dict[str, File]
    published: dict[str, File] = {}
    """Copies at fixed paths, relative to the results folder."""
    notes: dict[str, Any] = {}
    """What the job found out: a model's revision, a cohort's digests."""
    machine: dict[str, Any]
    run: str
    """The folder with the frozen config."""
    started: str
    seconds: float
    peak_memory_mb: int

    @property
    def content(self) -> str:
        return digest({name: file.sha256 for name, file in self.files.items()})

    @property
    def all_files(self) -> list[tuple[str, File]]:
        """Its own files and its published copies, by their paths in the results folder."""
        return [*((f"{self.folder}/{name}", file) for name, file in self.files.items()), *self.published.items()]

    def write(self, folder: Path) -> None:
        """The seal is a hash of the rest, so that damage to the record itself shows."""
        fields = self.model_dump(mode="json")
        write_json(folder / RECORD, fields | {"seal": digest(fields)})


def read_record(folder: Path) -> Record | None:
    """None where there is no record, or it is damaged."""
    try:
        fields = read_json(folder / RECORD)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(fields, dict) or fields.pop("seal", None) != digest(fields):
        return None
    if fields["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was made by a later likecase (format {fields['format_version']}). Upgrade.")
    return Record(**fields)


def records_in(folder: Path) -> list[Record]:
    """Of the artefacts directly under `folder`, in order of name."""
    return [record for path in sorted(folder.glob("[!.]*/")) if (record := read_record(path))]


def require_record(results: Path, folder: str) -> Record:
    record = read_record(results / folder)
    if record is None:
        raise UserError(f"{results / folder} is missing or damaged. `likecase audit` says more.")
    return record


def finished(results: Path, folder: str) -> Record | None:
    """The artefact's record, if all its files are there at their sizes. Hashing them is the audit's work."""
    record = read_record(results / folder)
    if record is None or record.folder != folder:
        return None
    try:
        return record if all((results / path).stat().st_size == file.bytes for path, file in record.all_files) else None
    except OSError:
        return None


def files_in(folder: Path) -> list[str]:
    """An artefact's own files. Hidden ones are a file manager's or Snakemake's."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [name.as_posix() for name in names if str(name) not in (RECORD, MARKER) and not name.name.startswith(".")]


def ancestry(results: Path, folder: str, seen: set[str] | None = None) -> Iterator[Record]:
    """The records of an artefact and all that it was made from, parents first, as far as they can be read."""
    seen = set() if seen is None else seen
    if folder not in seen:
        seen.add(folder)
        if record := read_record(results / folder):
            for parent in record.parents.values():
                yield from ancestry(results, parent.folder, seen)
            yield record
