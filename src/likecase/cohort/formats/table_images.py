"""Finds the images that a table names, and unpacks those that it holds."""

import hashlib
import os
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from likecase.core.errors import UserError
from likecase.core.files import atomic_write
from likecase.readers.images.load import IMAGE_SUFFIXES
from likecase.readers.table_header import cell_text

EMBEDDED = "embedded:"
"""Starts the name of an image that lies inside a table. The hash of its bytes follows."""


class ImageCells:
    """The `image` cells of one table, whose paths start at `folder`."""

    def __init__(self, folder: Path, cache_folder: Path | None, are_opened: bool) -> None:
        self._folder, self._unpacked = folder, cache_folder and cache_folder / "unpacked/embedded"
        self._are_opened, self._listing = are_opened, cache(_images_by_stem)

    def flatten(self, cell: Any) -> Any:
        """Turns a list, an image's bytes, or a hub data set's `{bytes, path}` into text."""
        if isinstance(cell, list):
            return repr([cell_text(self.flatten(item)) for item in cell])
        if isinstance(cell, dict) and "bytes" in cell:
            cell = cell["bytes"] or cell.get("path")
        if not isinstance(cell, bytes):
            return cell
        name = hashlib.sha256(cell).hexdigest()[:24]
        if self._unpacked and not (self._unpacked / name).exists():
            with atomic_write(self._unpacked / name) as temporary:
                temporary.write_bytes(cell)
        return EMBEDDED + name

    @staticmethod
    def name(cell: str) -> str:
        return str(PurePosixPath(cell.replace("\\", "/"))) if cell else ""

    def locate(self, name: str) -> str:
        """An image's path in the form that exists: macOS stores accents apart, and an id may lack its suffix."""
        if not name or name.startswith(EMBEDDED):
            return str(self._unpacked / name.removeprefix(EMBEDDED)) if name and self._unpacked else name
        path, decomposed = self._folder / name, unicodedata.normalize("NFD", name)
        if decomposed != name and (self._folder / decomposed).exists():
            return str(self._folder / decomposed)
        if not self._are_opened or path.suffix.lower() in IMAGE_SUFFIXES or os.path.lexists(path):
            return str(path)
        found = self._listing(path.parent).get(path.name, [path.name])
        if len(found) > 1:
            both = " and ".join(sorted(found)[:2])
            remedy = 'Add the suffix with a template, as in `columns: {image: "{image}.png"}`.'
            raise UserError(f"An image without a suffix may be either of {both}. {remedy}", private=[both])
        return str(path.with_name(found[0]))


def _images_by_stem(folder: Path) -> dict[str, list[str]]:
    found = defaultdict(list)
    for file in folder.glob("*"):
        if file.suffix.lower() in IMAGE_SUFFIXES:
            found[unicodedata.normalize("NFC", file.stem)].append(file.name)
    return found
