"""`neighbours.parquet`, with a row for each neighbour of each case, nearest first; and `findings.json`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from likecase.core.files import FORMAT_VERSION, read_json
from likecase.records import Neighbour

FILE, FINDINGS = "neighbours.parquet", "findings.json"
COLUMNS = ["case_id", "rank", "neighbour_id", "score", "text", "leaked"]


def write_neighbours(folder: Path, case_ids: Iterable[str], neighbours: Iterable[Sequence[Neighbour]]) -> None:
    rows = [
        (case_id, rank, neighbour.case_id, neighbour.score, neighbour.text, neighbour.leaked)
        for case_id, found in zip(case_ids, neighbours, strict=True)
        for rank, neighbour in enumerate(found, 1)
    ]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    frame.attrs["format_version"] = FORMAT_VERSION
    frame.to_parquet(folder / FILE, index=False)


def read_neighbours(folder: Path) -> dict[str, list[Neighbour]]:
    # Read as a dictionary, a report that many cases retrieve is held in memory once.
    frame = pd.read_parquet(folder / FILE, read_dictionary=["text"])
    texts = frame["text"].astype("category").cat
    distinct = texts.categories.tolist()
    columns = (frame[name].tolist() for name in ("case_id", "neighbour_id", "score", "leaked"))
    neighbours: dict[str, list[Neighbour]] = {}
    for case_id, neighbour_id, score, leaked, code in zip(*columns, texts.codes.tolist(), strict=True):
        neighbour = Neighbour(case_id=neighbour_id, score=score, text=distinct[code], leaked=leaked)
        neighbours.setdefault(case_id, []).append(neighbour)
    return neighbours


def neighbours_of(folder: Path, case_ids: Iterable[str]) -> list[list[Neighbour]]:
    found = read_neighbours(folder)
    return [found[case_id] for case_id in case_ids]


def findings_of(folder: Path, case_ids: Iterable[str]) -> list[list[str]]:
    found = read_json(folder / FINDINGS)
    return [found[case_id] for case_id in case_ids]
