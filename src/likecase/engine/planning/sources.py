"""What a plan reads from outside the config: raw data, local models, and the pages of other configs."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from likecase.config.base import Weights
from likecase.config.datasets import Dataset, Declared
from likecase.config.plugins import Function
from likecase.core.errors import UserError
from likecase.core.files import read_json, write_json
from likecase.core.hashing import digest, hash_file
from likecase.engine.artefacts.models import hash_tree
from likecase.engine.artefacts.publish import raw_source
from likecase.engine.artefacts.record import RESULTS, Record, recipe_of
from likecase.models.weights import checkpoints_in, model_files
from likecase.plugins.plugin import Plugin

UNPACKED = RESULTS / "cache/unpacked"


@dataclass
class Sources:
    """Reads each source once in a run, so that an edit cannot change the plan under its queued jobs."""

    records: Iterable[Record]
    walk: bool
    """Whether to look at raw data. Without that, only `fetch` is planned exactly."""
    write: bool

    def __post_init__(self) -> None:
        self._read: dict[str | Path, Any] = {}

    def raw(self, name: str, dataset: Dataset) -> Any:
        """A data set's entry, and a digest of its raw files."""
        if name not in self._read:
            root = Path(dataset.path).expanduser().absolute() if dataset.path else None
            entry = dataset.model_dump(mode="json", exclude={"fixed", *Declared.model_fields}) | {
                "path": root and str(root)
            }
            files = root and self._digest(name, dataset, root, entry)
            # A cohort holds absolute paths, some of them into the results folder.
            self._read[name] = SimpleNamespace(entry=entry, digest=files, results=str(RESULTS.absolute()))
        return self._read[name]

    def model(self, weights: Weights) -> Any:
        """What depends on a local model depends on its content, not on where it lies."""
        if (key := weights.model_dump_json()) not in self._read:
            name = "".join(c if c.isascii() and c.isalnum() else "-" for c in Path(weights.source).name).strip("-")
            entry = weights.model_dump(exclude={"advice"})
            identity = recipe_of("fetch_model", entry, {})
            if weights.is_local:
                path = Path(weights.source).expanduser().absolute()
                entry = {"source": str(path), "hashes": hash_tree(RESULTS, path, model_files(path), self.write)}
                # Which of a folder's checkpoints is meant is part of what the model is.
                passed_over = weights.files != Weights(source="").files and checkpoints_in(path, weights)[1]
                chosen = {"files": weights.files} if passed_over and path.is_dir() else {}
                entry, identity = entry | chosen, digest(entry["hashes"] | chosen)[:12]
            self._read[key] = SimpleNamespace(name=name[:48] or "model", entry=entry, key=identity)
        return self._read[key]

    def plugin(self, entry: Function) -> Plugin:
        if (key := entry.model_dump_json(include=set(Function.model_fields))) not in self._read:
            self._read[key] = Plugin.read(entry.function, entry.reads)
        plugin: Plugin = self._read[key]
        return plugin

    def content(self, file: str) -> str:
        """The hash of a file that the config names."""
        if (path := Path(file).expanduser()) not in self._read:
            if not path.is_file():
                raise UserError(f"there is no file {file}. A relative path starts where likecase runs.")
            self._read[path] = hash_file(path)
        return str(self._read[path])

    def other_pages(self, own: Container[str]) -> dict[str, str]:
        summaries = sorted(RESULTS.glob("pages/*/summary.json"))
        return {path.parent.name: hash_file(path) for path in summaries if path.parent.name not in own}

    def _digest(self, name: str, dataset: Dataset, root: Path, entry: dict[str, Any]) -> str | None:
        """Walks the raw files. A fixed data set is as the last run saw it, which need not be as it was last built."""
        note = RESULTS / "runs/seen" / f"{digest(raw_source(entry))[:12]}.json"
        built = sorted((r for r in self.records if r.settings.get("dataset") == entry), key=lambda r: r.started)
        seen = [read_json(note)] if note.exists() else [record.settings["raw_files"] for record in built[-1:]]
        if not self.walk or (dataset.fixed and seen):
            return next(iter(seen), None)
        found = self._walk(name, dataset, root)
        if self.write and not (note.exists() and seen == [found]):
            write_json(note, found)
        return found

    def _walk(self, name: str, dataset: Dataset, root: Path) -> str:
        try:
            with TemporaryDirectory() as elsewhere:
                unpacked = UNPACKED.absolute() if self.write or UNPACKED.exists() else Path(elsewhere)
                return digest_raw_files(dataset, root, unpacked, self.write)
        except UserError as error:
            raise UserError(f"datasets.{name}: {error}") from error


def digest_raw_files(dataset: Dataset, root: Path, unpacked: Path, remember: bool = True) -> str:
    from likecase.cohort.sources import raw_files

    return digest(hash_tree(RESULTS, root, raw_files(dataset, root, unpacked), remember))
