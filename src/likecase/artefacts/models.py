"""From the models that a job was planned with to their files on this machine."""

import copy
from collections.abc import Iterable
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from likecase.artefacts.record import Parent, Record, records_in, require_record
from likecase.artefacts.spec import FOLDERS
from likecase.core.errors import UserError
from likecase.core.files import read_json
from likecase.core.hashing import digest, hash_files
from likecase.models.weights import locate_fetched, model_files


def with_models(results: Path, planned: dict[str, Any], parents: dict[str, Parent]) -> dict[str, Any]:
    """The planned settings, with each model's place filled in."""
    settings = copy.deepcopy(planned)
    for role, fetched in fetched_models(results, parents).items():
        *path, last = role.split(".")
        if "hashes" in fetched.settings:
            place = _unchanged_copy(results, fetched)
        else:
            place = locate_fetched(read_json(results / fetched.folder / "model.json"))
        reduce(getitem, path, settings)[last] = {"source": str(place)}
    return settings


def fetched_models(results: Path, parents: dict[str, Parent]) -> dict[str, Record]:
    models = {role: parent for role, parent in parents.items() if parent.folder.startswith(FOLDERS["fetch_model"])}
    return {role: require_record(results, parent.folder) for role, parent in models.items()}


def memo_for(results: Path, root: Path) -> Path:
    return results / "cache/hashes" / f"{digest(str(root))[:12]}.json"


def hash_tree(results: Path, root: Path, files: Iterable[Path]) -> dict[str, str | None]:
    hashes = hash_files(files, memo_for(results, root))
    return {str(path).removeprefix(str(root)).lstrip("/"): value for path, value in hashes.items()}


def _unchanged_copy(results: Path, fetched: Record) -> Path:
    """A local model may have been overwritten since, or moved to where a later run found it."""
    for record in (fetched, *records_in(results / FOLDERS["fetch_model"])):
        if record.settings.get("hashes") == fetched.settings["hashes"]:
            path = Path(record.settings["source"])
            if hash_tree(results, path, model_files(path)) == fetched.settings["hashes"]:
                return path
    raise UserError(
        f"The model {fetched.settings['source']} has changed or moved since these results were planned. "
        "Restore it, or correct the config and run the workflow again."
    )
