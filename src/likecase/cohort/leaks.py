"""The leak rule: which archive cases would give a query's own report away."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from likecase.config.retrieval import Exclude
from likecase.records import Neighbour

LINKS = ("patient_id", "study_id", "group_id", "image_hash")


class LeakRule:
    """`rows` holds positions in the archive, one line of candidates for each query. A blank id matches nothing."""

    def __init__(self, archive: pd.DataFrame) -> None:
        # A checkpoint's list of training cases may hold only some of the links.
        self._links = [column for column in LINKS if column in archive]
        self._code_of: dict[str, dict[str, int]] = {}
        self._codes: dict[str, np.ndarray] = {}
        for column in archive.columns.intersection(["case_id", *LINKS]):
            self._codes[column], values = pd.factorize(archive[column], use_na_sentinel=False)
            self._code_of[column] = {value: code for code, value in enumerate(values.tolist()) if value}

    def leaks(self, queries: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
        leaks: np.ndarray = np.logical_or.reduce([self._same(column, queries, rows) for column in self._links])
        return leaks

    def linked(self, queries: pd.DataFrame) -> list[np.ndarray]:
        """For each query, every archive row that would leak. Its cost grows with those rows, not with the archive."""
        parts = []
        for column in self._links:
            order = np.argsort(self._codes[column], kind="stable")
            wanted = self._wanted(column, queries)
            starts, ends = (np.searchsorted(self._codes[column][order], codes) for codes in (wanted, wanted + 1))
            parts.append([order[start:end] for start, end in zip(starts, ends, strict=True)])
        return [np.unique(np.concatenate(rows)) for rows in zip(*parts, strict=True)]

    def excludes(self, queries: pd.DataFrame, rows: np.ndarray, exclude: Exclude) -> np.ndarray:
        if exclude == "patient":
            return self.leaks(queries, rows)
        # Another data set may use the same case id, and an image from outside any cohort has only its hash.
        unknown = ((queries["patient_id"] == "") & (queries["group_id"] == "")).to_numpy()[:, None]
        itself: np.ndarray = self._same("image_hash", queries, rows) & (self._same("case_id", queries, rows) | unknown)
        return itself

    def _same(self, column: str, queries: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
        same: np.ndarray = self._codes[column][rows] == self._wanted(column, queries)[:, None]
        return same

    def _wanted(self, column: str, queries: pd.DataFrame) -> np.ndarray:
        code_of = self._code_of[column]
        return np.array([code_of.get(value, -1) for value in queries[column].tolist()], dtype=np.int64)


def find_leaks(
    cases: pd.DataFrame, archive: pd.DataFrame, neighbours: Mapping[str, Sequence[Neighbour]]
) -> list[tuple[str, str]]:
    """The (query, neighbour) ids that break the rule, judged from the cohorts and not from `Neighbour.leaked`."""
    pairs = [(case_id, neighbour.case_id) for case_id, found in neighbours.items() for neighbour in found]
    queries = cases[["case_id", *LINKS]].set_index("case_id").loc[[case_id for case_id, _ in pairs]]
    row_of = {case_id: row for row, case_id in enumerate(archive["case_id"].tolist())}
    rows = np.array([row_of[case_id] for _, case_id in pairs], dtype=np.int64)
    leaks = LeakRule(archive).leaks(queries, rows[:, None])[:, 0]
    return [pair for pair, leak in zip(pairs, leaks, strict=True) if leak]
