"""What a plan reads from outside the config: raw data, local models, users' files, and the pages of other configs."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import cache
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

from likecase.config.base import Weights
from likecase.config.datasets import Dataset, Declared
from likecase.config.encoders import VECTOR_SUFFIXES
from likecase.config.plugins import Function
from likecase.core.errors import UserError
from likecase.core.files import read_json, write_json
from likecase.core.hashing import digest, hash_file
from likecase.engine.artefacts.models import hash_tree
from likecase.engine.artefacts.publish import raw_source
from likecase.engine.artefacts.record import RESULTS, recipe_of, records_in
from likecase.models.weights import checkpoints_in, model_files
from likecase.plugins.plugin import Plugin

UNPACKED = RESULTS / "cache/unpacked"


class RawData(NamedTuple):
    entry: dict[str, Any]
    digest: str | None
    """Of its files, or None for a data set that is drawn or downloaded."""
    results: str
    """The results folder, since a cohort holds absolute paths and some of them lead there."""


class Model(NamedTuple):
    name: str
    entry: dict[str, Any]
    key: str
    """What stands for it in a recipe. For a local model that is its content, and not where it lies."""


@dataclass
class Sources:
    """Reads each source once in a run, so that an edit cannot change the plan under its queued jobs."""

    walk: bool = True
    """Whether to look at raw data. Without that, they are taken to be as the last run saw them."""
    write: bool = False
    """Whether it may leave notes and caches in the results folder."""
    needs_imports: bool = True
    """Whether imported drafts must exist. They need not for a run that only lists the cases to give their tool."""

    def __post_init__(self) -> None:
        self._read: dict[str, Any] = {}
        self._model, self._hash = cache(self._read_model), cache(self._hash_file)
        self.once: Callable[..., Any] = cache(call)
        """Calls a function that reads a file, once for each set of arguments."""

    def raw(self, name: str, dataset: Dataset) -> RawData:
        if name not in self._read:
            entry, root = entry_of(dataset), dataset.root
            self._read[name] = entry, root and self._digest(name, dataset, root, entry), str(RESULTS.absolute())
        return RawData(*self._read[name])

    def model(self, weights: Weights) -> Model:
        return self._model(weights.model_dump_json())

    def plugin(self, entry: Function) -> Plugin:
        return cast(Plugin, self.once(Plugin.read, entry.function, tuple(entry.reads)))

    def hashes(self, files: Iterable[str]) -> dict[str, str]:
        """The hash of each file, which is empty for one that is gone."""
        return {file: self._hash(file) for file in files}

    def content(self, file: str) -> str:
        """The hash of a file that the config names, such as imported drafts."""
        if self.needs_imports and not self._hash(file):
            raise UserError(f"there is no file {file}. A relative path starts where likecase runs.")
        return self._hash(file)

    def vectors(self, path: str) -> str:
        """The hash of an encoder's saved vectors. Like imported drafts, they may be made after the cohort is listed."""
        if self.needs_imports and not Path(path).expanduser().exists():
            raise UserError(f"there is no file or folder {path}. A relative path starts where likecase runs.")
        return cast(str, self.once(digest_vectors, path, self.write))

    def other_pages(self, own: Container[str]) -> dict[str, str]:
        summaries = sorted(RESULTS.glob("pages/*/summary.json"))
        return {path.parent.name: hash_file(path) for path in summaries if path.parent.name not in own}

    def _hash_file(self, file: str) -> str:
        path = Path(file).expanduser().absolute()
        return hash_tree(RESULTS, path, [path], self.write)[""] or ""

    def _read_model(self, described: str) -> Model:
        weights = Weights.model_validate_json(described)
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in Path(weights.source).name).strip("-")
        name, entry = name[:48] or "model", weights.model_dump(exclude={"advice"})
        if not weights.is_local:
            return Model(name, entry, recipe_of("fetch_model", entry, {}))
        path = Path(weights.source).expanduser().absolute()
        hashes = hash_tree(RESULTS, path, model_files(path), self.write)
        # Which of a folder's checkpoints is meant is part of what the model is.
        passed_over = weights.files != Weights(source="").files and checkpoints_in(path, weights)[1]
        chosen = {"files": weights.files} if passed_over and path.is_dir() else {}
        return Model(name, {"source": str(path), "hashes": hashes} | chosen, digest(hashes | chosen)[:12])

    def _digest(self, name: str, dataset: Dataset, root: Path, entry: dict[str, Any]) -> str | None:
        """Walks the raw files. A fixed data set is as the last run saw it, which need not be as it was last built."""
        note = RESULTS / "runs/seen" / f"{digest(raw_source(entry))[:12]}.json"
        built = [record for record in records_in(RESULTS / "cases") if record.settings["dataset"] == entry]
        built.sort(key=lambda record: record.started)
        seen = [read_json(note)] if note.exists() else [record.settings["raw_files"] for record in built[-1:]]
        if not self.walk or (dataset.fixed and seen):
            return next(iter(seen), None)
        if not root.exists():
            remedy = "Set its `path` to your copy of the data. A relative path starts where likecase runs."
            raise UserError(f"datasets.{name}: {dataset.path} does not exist. {remedy}")
        try:
            with TemporaryDirectory() as elsewhere:
                unpacked = UNPACKED.absolute() if self.write or UNPACKED.exists() else Path(elsewhere)
                found = digest_raw_files(dataset, root, unpacked, self.write)
        except UserError as error:
            raise UserError(f"datasets.{name}: {error}") from error
        if self.write and not (note.exists() and seen == [found]):
            write_json(note, found)
        return found


def entry_of(dataset: Dataset) -> dict[str, Any]:
    """A data set's entry as a recipe holds it."""
    tables = {split: str(table) for split, table in dataset.tables.items()}
    paths = {"path": tables.get("") or tables or (dataset.root and str(dataset.root))}
    paths |= {"split": str(dataset.split_file)} if dataset.split else {}
    return dataset.model_dump(mode="json", exclude={"fixed", *Declared.model_fields}) | paths


def digest_vectors(path: str, remember: bool = True) -> str:
    root = Path(path).expanduser().absolute()
    files = [file for file in root.glob("*") if file.suffix.lower() in VECTOR_SUFFIXES] if root.is_dir() else [root]
    return digest(hash_tree(RESULTS, root, sorted(files), remember))


def digest_raw_files(dataset: Dataset, root: Path, unpacked: Path, remember: bool = True) -> str:
    from likecase.cohort.sources import raw_files  # Its readers are slow to import, and most jobs never need them.

    return digest(hash_tree(RESULTS, root, raw_files(dataset, root, unpacked), remember))
