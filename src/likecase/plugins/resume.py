"""Lets a job with a user's function resume only while the files that the function has read stay as they were."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from likecase.core.files import read_json, write_json
from likecase.core.hashing import hash_if_any
from likecase.plugins.tracking import note_read, read_so_far

T = TypeVar("T")


class Resumed:
    """A `folder` for saved work, emptied if that came from other files, such as weights mended after a failure."""

    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / "function"
        self._note = self.folder / "opened"
        self._hashes: dict[str, str] = read_json(self._note) if self._note.exists() else {}
        if any(hash_if_any(Path(file)) != known for file, known in self._hashes.items()):
            shutil.rmtree(self.folder)
            self._hashes = {}
        note_read(self._hashes)

    def noting(self, batches: Iterable[T]) -> Iterator[T]:
        """Passes the batches on, each after a note of the files that it was made from."""
        for batch in batches:
            if new := read_so_far() - self._hashes.keys():
                self._hashes |= {file: hash_if_any(Path(file)) for file in new}
                write_json(self._note, self._hashes)
            yield batch
