"""provenance.json: what an artefact holds, and what really made it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from likecase.core.errors import UserError
from likecase.core.files import read_json, write_json
from likecase.core.hashing import digest, hash_file

RESULTS = Path("results")
RECORD = "provenance.json"
RECORD_FORMAT = 3
NOT_CONTENT = (RECORD, "done")
"""Format 1 put an empty file `done` beside each record."""
FINGERPRINT = r"[0-9a-f]{12}(?:\.\d+of\d+)?"
"""How an artefact's folder name ends. A shard's adds its number."""
FIXED = ("cohorts", "splits", "generations", "metrics", "pages")
NOT_ARTEFACTS = (*FIXED, "cache", "logs", "runs", "scratch")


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
    """What of the parent entered the child's recipe: the parent's own recipe, or the digest of `part`."""
    part: str = ""
    """The part that the child reads, if not the whole. The rest of the parent can change without touching the child."""
    content: str = ""
    """The parent's `content` when the child was made."""
    pinned: bool = False


class Kept(BaseModel):
    """The user's decision to keep an artefact, and the code and inputs that it was accepted for."""

    when: str
    changes: list[str]
    code_digest: str
    libraries: dict[str, str]
    precision: str
    contents: dict[str, str]
    opened: dict[str, str] = {}


class Record(BaseModel):
    """A planned job fills the fields down to `context`. The launcher adds the rest."""

    format_version: int = RECORD_FORMAT
    release: int = RECORD_FORMAT
    """The format of the release that made the artefact. A migration leaves it as it is."""
    rule: str
    name: str
    folder: str = ""
    fingerprint: str = ""
    """A digest of the recipe, the code and the parents' fingerprints."""
    recipe: str = ""
    """A digest of the settings and the data that it reads, through all its parents."""
    settings: dict[str, Any]
    parents: dict[str, Parent]
    """By role, which is the input's name, or `NAME:KEY` where an input has several parents."""
    code: dict[str, str] = {}
    """A hash of the part of each source file that the job's script reaches."""
    code_digest: str = ""
    libraries: dict[str, str] = {}
    opened: dict[str, str] = {}
    """The hash of each file that a user's function opened."""
    precision: str = ""
    """What its models were expected to compute in. `precision_used` is what they did compute in."""
    context: dict[str, Any] = {}
    """Batch sizes, the shard and cache folders: used, but not part of the fingerprint."""
    precision_used: str = ""
    files: dict[str, File] = {}
    published: dict[str, File] = {}
    """Copies at fixed paths, relative to the results folder."""
    notes: dict[str, Any] = {}
    """What the job found out: a model's revision, a cohort's digests."""
    machine: dict[str, Any] = {}
    run: str = ""
    """The folder with the frozen config."""
    started: str = ""
    seconds: float = 0
    peak_memory_mb: int = 0
    kept: list[Kept] = []

    @property
    def shards(self) -> int:
        """How many jobs shared its work. Their times count together."""
        return int(self.context.get("shards", 1))

    @property
    def task(self) -> str:
        """A digest like the recipe that leaves out how the parents were made, and so is shared by more jobs."""
        by_role = {role: p if p.part else p.model_copy(update={"key": ""}) for role, p in self.parents.items()}
        return recipe_of(self.rule, self.settings, by_role)

    @property
    def states(self) -> "list[Record | Kept]":
        """The artefact as it was made, and as it was accepted by each `--stale keep`."""
        return [self, *self.kept]

    @property
    def is_cohort(self) -> bool:
        return self.rule in ("build_cohort", "withhold_scored")

    @property
    def is_local_model(self) -> bool:
        return "hashes" in self.settings

    @property
    def parts(self) -> dict[str, str]:
        """For a cohort that has been built, the digest of each part that a stage can ask for."""
        return dict(self.notes.get("digests", {}))

    @property
    def contents(self) -> dict[str, str]:
        """The content of each parent that it reads whole, by role."""
        return {role: parent.content for role, parent in self.parents.items() if not parent.part}

    @property
    def content(self) -> str:
        """A digest of its files. An artefact "comes out the same" if this does."""
        return digest({name: file.sha256 for name, file in self.files.items()})

    @property
    def all_files(self) -> list[tuple[str, File]]:
        """Its own files and its published copies, by their paths in the results folder."""
        return [*((f"{self.folder}/{name}", file) for name, file in self.files.items()), *self.published.items()]

    def write(self, folder: Path) -> None:
        """Writes the record with a seal, which is a hash of the rest, so that damage to the record itself shows."""
        fields = self.model_dump(mode="json")
        write_json(folder / RECORD, fields | {"seal": digest(fields)})


def recipe_of(rule: str, settings: dict[str, Any], parents: dict[str, Parent]) -> str:
    """Shards of one job share a key, so their number does not show in their gatherer's recipe."""
    keys = {"shard" if role.startswith("shard:") else role: parent.key for role, parent in parents.items()}
    return digest([rule, settings, keys])[:12]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def artefact_folders(results: Path) -> list[str]:
    """Every artefact on disk. Snakemake makes an empty folder for each job that it starts; those are not artefacts."""
    found = []
    # Another job may withdraw a folder meanwhile, and `os.walk` passes over one that has gone.
    for top, folders, files in os.walk(results, followlinks=True):
        path = Path(top).relative_to(results)
        is_artefact = re.search(f"-{FINGERPRINT}$", path.name)
        if is_artefact and (folders or files):
            found.append(path.as_posix())
        deeper = [] if is_artefact or len(path.parts) == 3 else folders
        folders[:] = [name for name in deeper if name[0] != "." and (path.parts or name not in NOT_ARTEFACTS)]
    return sorted(found)


def all_records(results: Path) -> dict[str, Record]:
    """The undamaged record of each artefact, by folder."""
    found = ((folder, read_record(results / folder)) for folder in artefact_folders(results))
    return {folder: record for folder, record in found if record and record.folder == folder}


def read_record(folder: Path) -> Record | None:
    """Reads a folder's record, or gives None where it is missing or damaged."""
    try:
        fields = read_json(folder / RECORD)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(fields, dict) or fields.pop("seal", None) != digest(fields):
        return None
    if fields["format_version"] > RECORD_FORMAT:
        raise UserError(f"{folder} was made by a later likecase (format {fields['format_version']}). Upgrade.")
    return Record(**fields)


def records_in(folder: Path) -> list[Record]:
    """The records of the artefacts directly under `folder`, in order of name."""
    return [record for path in sorted(folder.glob("[!.]*/")) if (record := read_record(path))]


def require_record(results: Path, folder: str) -> Record:
    record = read_record(results / folder)
    if record is None:
        raise UserError(f"{results / folder} is missing or damaged. `likecase audit` says more.")
    return record


def is_whole(results: Path, record: Record) -> bool:
    """Whether all its files are there at their sizes. Hashing them is the audit's work."""
    try:
        return all((results / path).stat().st_size == file.bytes for path, file in record.all_files)
    except OSError:
        return False


def finished(results: Path, folder: str) -> Record | None:
    """The artefact's record, if the artefact is whole."""
    record = read_record(results / folder)
    return record if record and record.folder == folder and is_whole(results, record) else None


def files_in(folder: Path) -> list[str]:
    """An artefact's own files. Hidden ones are a file manager's or Snakemake's."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [name.as_posix() for name in names if str(name) not in NOT_CONTENT and not name.name.startswith(".")]


def lineage(records: Mapping[str, Record], folders: Iterable[str], *, through_pins: bool = True) -> set[str]:
    """These folders and all that they were made from, as far as `records` tell."""
    return set(_walk(records.get, folders, through_pins))


def ancestry(results: Path, *folders: str, but: str = "") -> list[Record]:
    """The readable records of these artefacts and of all that they were made from, parents first. It stops at `but`."""
    found = _walk(lambda folder: None if folder == but else read_record(results / folder), folders, through_pins=True)
    return [record for record in found.values() if record]


def _walk(read: Callable[[str], Record | None], folders: Iterable[str], through_pins: bool) -> dict[str, Record | None]:
    """What `read` gives for each folder and each of its ancestors, parents first."""
    found: dict[str, Record | None] = {}

    def visit(folder: str) -> None:
        if folder not in found:
            record = read(folder)
            for parent in record.parents.values() if record else ():
                if through_pins or not parent.pinned:
                    visit(parent.folder)
            found[folder] = record

    for folder in folders:
        visit(folder)
    return found
