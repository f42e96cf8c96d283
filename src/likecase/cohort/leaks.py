"""The leak rule: which archive cases would give a query's own report away."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from likecase.cohort.copies import CopyFinder
from likecase.cohort.ids import id_key
from likecase.config.retrieval import Exclude
from likecase.records import Neighbour

LINKS = ("patient_id", "study_id", "group_id", "image_hash")


class LeakRule:
    """An archive case leaks if it shares any of LINKS with the query, or is in the group of a copy of its image.

    `rows` holds positions in the archive, one line of candidates for each query. A blank id matches nothing.
    """

    def __init__(self, archive: pd.DataFrame) -> None:
        self._archive = archive
        # A checkpoint's list of training cases may hold only some of the links.
        self._links = [column for column in LINKS if column in archive]
        self._code_of: dict[str, dict[str, int]] = {}
        self._codes: dict[str, np.ndarray] = {}
        for column in archive.columns.intersection(["case_id", *LINKS]):
            self._codes[column], values = pd.factorize(_keys(archive, column), use_na_sentinel=False)
            self._code_of[column] = {value: code for code, value in enumerate(values.tolist()) if value}

    def leaks(self, queries: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
        same = [self._codes[column][rows] == wanted[:, None] for column, wanted in self._wanted(queries)]
        leaks: np.ndarray = np.logical_or.reduce(same)
        return leaks

    def linked(self, queries: pd.DataFrame) -> list[np.ndarray]:
        """For each query, every archive row that would leak. Its cost grows with those rows, not with the archive."""
        parts = []
        for column, wanted in self._wanted(queries):
            order = np.argsort(self._codes[column], kind="stable")
            starts, ends = (np.searchsorted(self._codes[column][order], codes) for codes in (wanted, wanted + 1))
            parts.append([order[start:end] for start, end in zip(starts, ends, strict=True)])
        return [np.unique(np.concatenate(rows)) for rows in zip(*parts, strict=True)]

    def excludes(self, queries: pd.DataFrame, rows: np.ndarray, exclude: Exclude) -> np.ndarray:
        if exclude == "patient":
            return self.leaks(queries, rows)
        # Another data set may use the same case id, and an image from outside any cohort has only its hash.
        unknown = ((queries["patient_id"] == "") & (queries["group_id"] == "")).to_numpy()[:, None]
        image, case = (
            self._codes[name][rows] == self._coded(name, _keys(queries, name))[:, None]
            for name in ("image_hash", "case_id")
        )
        itself: np.ndarray = image & (case | unknown)
        return itself

    def copy_groups(self, queries: pd.DataFrame) -> list[str]:
        """For each query, the archive's group that holds its image or a copy of it, or "" if none does."""
        groups, hashes = self._group_showing, queries["image_hash"].tolist()
        if "signature" in queries and "signature" in self._archive:
            new = {key: value for key, value in zip(hashes, queries["signature"], strict=True) if key not in groups}
            for key, rows in zip(new, self._finder.copies(list(new.values())) if new else [], strict=True):
                groups[key] = self._archive["group_id"].iloc[rows[0]] if len(rows) else ""
        return [groups.get(key, "") for key in hashes]

    @cached_property
    def _group_showing(self) -> dict[str, str]:
        return dict(zip(self._archive["image_hash"], self._archive["group_id"], strict=True))

    @cached_property
    def _finder(self) -> CopyFinder:
        return CopyFinder(self._archive["signature"].tolist())

    def _wanted(self, queries: pd.DataFrame) -> list[tuple[str, np.ndarray]]:
        """Each link as a column of the archive, and the code that each query has there."""
        values = [(column, _keys(queries, column)) for column in self._links]
        values += [("group_id", pd.Series(self.copy_groups(queries)))] if "group_id" in self._links else []
        return [(column, self._coded(column, own)) for column, own in values]

    def _coded(self, column: str, values: pd.Series) -> np.ndarray:
        return np.array([self._code_of[column].get(value, -1) for value in values.tolist()], dtype=np.int64)


def _keys(cases: pd.DataFrame, column: str) -> pd.Series:
    return cases[column].map(id_key) if column == "patient_id" else cases[column]


def find_leaks(
    cases: pd.DataFrame, archive: pd.DataFrame, neighbours: Mapping[str, Sequence[Neighbour]]
) -> list[tuple[str, str]]:
    """The (query, neighbour) ids that break the rule, judged from the cohorts and not from `Neighbour.leaked`."""
    pairs = [(case_id, neighbour.case_id) for case_id, found in neighbours.items() for neighbour in found]
    queries = cases.set_index("case_id").loc[[case_id for case_id, _ in pairs]]
    row_of = {case_id: row for row, case_id in enumerate(archive["case_id"].tolist())}
    rows = np.array([row_of[case_id] for _, case_id in pairs], dtype=np.int64)
    leaks = LeakRule(archive).leaks(queries, rows[:, None])[:, 0]
    return [pair for pair, leak in zip(pairs, leaks, strict=True) if leak]
