"""The cases that generation and training are timed on."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from likecase.concepts.vocabulary import build_vocabulary
from likecase.config.concepts import Concepts
from likecase.config.retrieval import Retrieval
from likecase.readers.tables import read_table
from likecase.records import Evidence, Neighbour

from .films import write_films
from .made_up import make_cases


def read_reports() -> tuple[str, list[str]]:
    """IU X-ray's findings where the test data is at hand, and otherwise made-up ones, with a word on which."""
    if folder := os.environ.get("LIKECASE_TEST_DATA"):
        table = read_table(Path(folder, "iu/indiana_reports.csv"), ["findings"])
        return "IU X-ray", [text for text in table["findings"] if text]
    return "made up", make_cases(1000, np.random.default_rng(0))[0]["text"].tolist()


def draw_evidence(reports: Sequence[str], count: int, folder: Path) -> list[Evidence]:
    """Cases with a drawn film each, whose reports, neighbours and concepts are picked by lot."""
    rng, concepts = np.random.default_rng(0), Concepts()
    vocabulary = build_vocabulary(reports, concepts.vocabulary_size)["concept"].tolist()
    cases = []
    for film in write_films(folder, count, (512, 512), rng):
        reference, *others = (reports[row] for row in rng.integers(len(reports), size=1 + Retrieval().k))
        case = Evidence(
            case_id=film.stem,
            group_id=film.stem,
            image=str(film),
            image_hash=film.stem,
            reference=reference,
            concepts=rng.choice(vocabulary, concepts.top).tolist(),
            neighbours=[Neighbour(case_id="", score=0, text=text) for text in others],
        )
        cases.append(case)
    return cases
