"""Frozen tower features, kept by image hash so that no image meets the same tower twice."""

import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from likecase.core.files import atomic_write, read_json, write_json


class FeatureCache:
    """One tower's folder of chunks. Each chunk is written once under a new name, so jobs can share the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._places: dict[str, tuple[Path, int]] = {}
        self._listings: set[Path] = set()
        self.refresh()

    def refresh(self) -> None:
        """Takes in the chunks that other processes have written since."""
        for listing in sorted(set(self.folder.glob("*.json")) - self._listings):
            self._remember(listing.with_suffix(".npy"), read_json(listing))
            self._listings.add(listing)

    def missing(self, hashes: Iterable[str]) -> list[str]:
        """The distinct hashes that have no features yet, in their first order."""
        return [value for value in dict.fromkeys(hashes) if value not in self._places]

    def put(self, hashes: Sequence[str], features: np.ndarray) -> None:
        chunk = self.folder / f"{uuid.uuid4().hex}.npy"
        with atomic_write(chunk) as temporary, temporary.open("wb") as file:
            np.save(file, features)
        # The listing comes last: a chunk without one is never read.
        write_json(chunk.with_suffix(".json"), list(hashes))
        self._remember(chunk, hashes)

    def get(self, hashes: Sequence[str]) -> np.ndarray:
        wanted: dict[Path, list[tuple[int, int]]] = {}
        for position, value in enumerate(hashes):
            chunk, row = self._places[value]
            wanted.setdefault(chunk, []).append((position, row))
        rows: list[np.ndarray] = [np.empty(0)] * len(hashes)
        for chunk, places in wanted.items():
            stored = np.load(chunk, mmap_mode="r")
            for position, row in places:
                rows[position] = np.array(stored[row])
        return np.stack(rows)

    def _remember(self, chunk: Path, hashes: Sequence[str]) -> None:
        for row, value in enumerate(hashes):
            self._places.setdefault(value, (chunk, row))
