"""The archive as grounding searches it: by findings and style where there are probes, and otherwise by the image."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from likecase.baselines.consensus.draft import Sides
from likecase.baselines.consensus.style import with_style
from likecase.cohort.leaks import LeakRule
from likecase.config.retrieval import Exclude
from likecase.findings.observations import OBSERVATIONS
from likecase.findings.targets import read_targets
from likecase.grounding.calibration import Calibration
from likecase.records import Neighbour
from likecase.retrieval import probes
from likecase.retrieval.search import Searcher

QUERIES_AT_ONCE = 64
NEARBY = 64
FEWEST_VOTERS, VOTING_SHARE = 3, 1 / 16


class Likeness(NamedTuple):
    """What the archive says of one image."""

    neighbours: list[Neighbour]
    """Nearest first: the pool of `consensus`, and more where that is small."""
    probabilities: dict[str, float] | None
    """Of every observation, and of other findings. None where the reports are not of the chest."""
    sides: Sides
    """Only of the findings whose side the image tells."""

    def for_consensus(self, pool: int) -> tuple[list[Neighbour], dict[str, float] | None, Sides]:
        return self.neighbours[:pool], self.probabilities, self.sides

    def calibrated(self, calibration: Calibration) -> "Likeness":
        return self._replace(probabilities=self.probabilities and calibration.of_findings(self.probabilities))


class GroundedArchive:
    def __init__(self, folder: Path, chest: bool, pool: int) -> None:
        self._chest, self._width = chest, max(NEARBY, pool)
        self.probes = probes.Probes(folder) if (folder / probes.FILE).exists() else None
        self._searcher = with_style(folder, self.probes) if self.probes else Searcher(folder, use_gpu=False)
        self.cases: pd.DataFrame = self._searcher.archive
        self._rule = LeakRule(self.cases)
        self._group_of = dict(zip(self.cases["case_id"], self.cases["group_id"], strict=True))
        # Laplace's rule of succession, for an observation too rare to be predicted.
        self._rare = dict.fromkeys(OBSERVATIONS, 1 / (len(self.cases) + 2))

    def likenesses(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude) -> Iterator[Likeness]:
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            batch, vectors = queries.iloc[start : start + QUERIES_AT_ONCE], embeddings[start : start + QUERIES_AT_ONCE]
            pools = self._pools(batch, vectors, exclude)
            if not self._chest:
                yield from (Likeness(pool, None, {}) for pool in pools)
            elif self.probes:
                predicted, sides = self.probes.predict(batch, vectors), self.probes.sides(batch, vectors)
                for row, pool in enumerate(pools):
                    yield Likeness(pool, self._rare | dict(predicted.iloc[row]), sides[row])
            else:
                yield from (Likeness(pool, self._rare | self._votes(pool), {}) for pool in pools)

    def _pools(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude) -> list[list[Neighbour]]:
        """One neighbour from each group, since two panels of one figure are not two opinions."""
        everyone = np.arange(len(self.cases))[None, :]
        allowed = (~self._rule.excludes(queries, everyone, exclude)).sum(axis=1)
        widths = np.clip(allowed, 1, self._width)
        pools: list[list[Neighbour]] = [[] for _ in widths]
        for width in np.unique(widths):
            rows = np.flatnonzero(widths == width)
            found = self._searcher.search(queries.iloc[rows], embeddings[rows], int(width), exclude)
            for row, neighbours in zip(rows, found, strict=True):
                nearest: dict[str, Neighbour] = {}
                for neighbour in neighbours:
                    nearest.setdefault(self._group_of[neighbour.case_id], neighbour)
                pools[row] = list(nearest.values())
        return pools

    def _votes(self, pool: list[Neighbour]) -> dict[str, float]:
        """In a small archive fewer are asked, or they would speak for the archive and not for the image."""
        asked = min(NEARBY, max(FEWEST_VOTERS, int(len(self.cases) * VOTING_SHARE)))
        votes = read_targets([neighbour.text for neighbour in pool[:asked]])
        return dict((votes.sum() + 0.5) / (len(votes) + 1))
