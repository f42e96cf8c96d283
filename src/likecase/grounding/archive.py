"""The archive as grounding searches it: by findings where there are probes, and otherwise by the image."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from likecase.cohort.leaks import LeakRule
from likecase.config.retrieval import Exclude
from likecase.findings.targets import read_targets
from likecase.records import Neighbour
from likecase.retrieval import probes
from likecase.retrieval.search import Searcher

QUERIES_AT_ONCE = 64
VOTERS = 32


class Likeness(NamedTuple):
    """What the archive says of one image."""

    pool: list[Neighbour]
    probabilities: dict[str, float] | None
    """None where the reports are not of the chest."""


class GroundedArchive:
    def __init__(self, folder: Path, chest: bool, pool: int) -> None:
        self._chest, self._pool = chest, pool
        self._probes = probes.Probes(folder) if (folder / probes.FILE).exists() else None
        self._searcher = self._probes or Searcher(folder, use_gpu=False)
        self.cases: pd.DataFrame = self._searcher.archive
        self._rule = LeakRule(self.cases)
        self._group_of = dict(zip(self.cases["case_id"], self.cases["group_id"], strict=True))

    def likenesses(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude) -> Iterator[Likeness]:
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            batch, vectors = queries.iloc[start : start + QUERIES_AT_ONCE], embeddings[start : start + QUERIES_AT_ONCE]
            pools = self._pools(batch, vectors, exclude)
            if self._probes:
                predicted = self._probes.predict(batch, vectors)
                yield from (Likeness(pool, dict(predicted.iloc[row])) for row, pool in enumerate(pools))
            else:
                yield from (Likeness(pool, self._votes(pool) if self._chest else None) for pool in pools)

    def _pools(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude) -> list[list[Neighbour]]:
        """One neighbour from each group, since two panels of one figure are not two opinions."""
        everyone = np.arange(len(self.cases))[None, :]
        allowed = (~self._rule.excludes(queries, everyone, exclude)).sum(axis=1)
        widths = np.clip(allowed, 1, max(VOTERS, self._pool))
        pools: list[list[Neighbour]] = [[] for _ in widths]
        for width in np.unique(widths):
            rows = np.flatnonzero(widths == width)
            found = self._searcher.search(queries.iloc[rows], embeddings[rows], int(width), exclude)
            for row, neighbours in zip(rows, found, strict=True):
                nearest: dict[str, Neighbour] = {}
                for neighbour in neighbours:
                    nearest.setdefault(self._group_of[neighbour.case_id], neighbour)
                pools[row] = list(nearest.values())[: self._pool]
        return pools

    @staticmethod
    def _votes(pool: list[Neighbour]) -> dict[str, float]:
        return dict(read_targets([neighbour.text for neighbour in pool[:VOTERS]]).mean())
