"""Finding-aware retrieval: probes of the chest findings, and neighbours ranked by what they predict."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.config.datasets import Declared
from likecase.config.retrieval import Exclude
from likecase.core.errors import UserError
from likecase.findings.chest import DETECT, are_chest_reports
from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.findings.targets import Sides, read_claims, target_table
from likecase.probes.linear import LinearProbes, best_threshold, fit_linear_probes
from likecase.probes.sides import family_of, side_probabilities, side_questions, sides_seen
from likecase.records import Neighbour
from likecase.retrieval.index import ARCHIVE, build_index
from likecase.retrieval.search import Searcher

FILE = "probes.npz"
NAMED = list(OBSERVATIONS[:-1])
# For probes that were stored without a threshold. The best one is about half the micro-F1 that it gives.
USUAL_THRESHOLD = 0.2
FEWEST_POSITIVES = 5
FEWEST_GROUPS = 20
CANNOT_FIT = (
    f"Finding-aware retrieval needs English chest radiograph reports of at least {FEWEST_GROUPS} training patients and "
    "one validation case. Rank neighbours by the image instead."
)


def can_fit_probes(archive_cases: pd.DataFrame, declared: Declared = DETECT) -> bool:
    train = archive_cases[archive_cases["split"] == "train"]
    enough = train["group_id"].nunique() >= FEWEST_GROUPS and (archive_cases["split"] == "val").any()
    return bool(enough) and are_chest_reports(train["text"], declared)


def require_probes(index: Path) -> None:
    if not (index / FILE).exists():
        raise UserError(CANNOT_FIT)


def fit_probes(archive_cases: pd.DataFrame, embeddings: np.ndarray, out: Path, declared: Declared = DETECT) -> None:
    """Fits on the train cases and indexes them. The val cases only help to set the threshold of `Probes.likely`."""
    if not can_fit_probes(archive_cases, declared):
        raise UserError(CANNOT_FIT)
    is_train, is_val = ((archive_cases["split"] == split).to_numpy() for split in ("train", "val"))
    train, val, inputs = archive_cases[is_train], archive_cases[is_val], embeddings[is_train]
    claims = [read_claims(text) for text in train["text"]]
    found, questions = target_table(claims), side_questions(claims)
    found = found.loc[:, (found.sum() >= FEWEST_POSITIVES) | (found.columns == NO_FINDING)]
    targets = found.join(questions)
    probes = fit_linear_probes(train, inputs, targets, [family_of(name) for name in targets.columns])

    held_out = probes.predict(train, inputs)
    predicted = pd.concat([held_out, probes.predict(val, embeddings[is_val])]).reindex(columns=NAMED, fill_value=0)
    true = [[name in own.observations for name in NAMED] for own in (*claims, *map(read_claims, val["text"]))]
    threshold = best_threshold(predicted.to_numpy(), np.array(true))
    probes.save(out / FILE, threshold=threshold, sided=np.array(sides_seen(questions, held_out), str))
    build_index(train, signatures(held_out[found.columns]), out)


class Probes:
    """The folder that `fit_probes` wrote, loaded. A train case is read by probes that never saw its group."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.archive = folder, pd.read_parquet(folder / ARCHIVE)
        self._probes = LinearProbes.load(folder / FILE, self.archive)
        self.folds = self._probes.folds
        with np.load(folder / FILE) as stored:
            self._threshold = float(stored.get("threshold", USUAL_THRESHOLD))
            self._sided = [str(target) for target in stored.get("sided", ())]

    def predict(self, queries: pd.DataFrame, embeddings: np.ndarray) -> pd.DataFrame:
        """The probability of each target, one row for each query."""
        return _findings(self._probes.predict(queries, embeddings))

    def predict_with_sides(self, queries: pd.DataFrame, embeddings: np.ndarray) -> tuple[pd.DataFrame, list[Sides]]:
        """What `predict` gives, and each query's sides of the targets whose side the images were seen to tell."""
        answers = self._probes.predict(queries, embeddings)
        return _findings(answers), side_probabilities(answers, self._sided)

    def likely(self, queries: pd.DataFrame, embeddings: np.ndarray) -> list[list[str]]:
        """The observations to name for each query, likeliest first, by the threshold with the best micro-F1."""
        rows = self.predict(queries, embeddings).filter(NAMED).iterrows()
        return [list(row[row >= self._threshold].sort_values(ascending=False, kind="stable").index) for _, row in rows]

    def search(self, queries: pd.DataFrame, embeddings: np.ndarray, k: int, exclude: Exclude) -> list[list[Neighbour]]:
        """Finds each query's k neighbours, scored by the similarity of the two images' predicted findings."""
        return self._searcher.search(queries, signatures(self.predict(queries, embeddings)), k, exclude)

    def pools(
        self, queries: pd.DataFrame, embeddings: np.ndarray, k: int, exclude: Exclude, up_to: int
    ) -> Iterator[list[Neighbour]]:
        """Yields what `Searcher.pools` does, by that similarity."""
        return self._searcher.pools(queries, signatures(self.predict(queries, embeddings)), k, exclude, up_to)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._folder, use_gpu=False)


def signatures(*probabilities: pd.DataFrame) -> np.ndarray:
    """The rows to search by. The cosine of two is the Bhattacharyya coefficient of their probabilities."""
    roots: np.ndarray = np.sqrt(np.hstack(probabilities))
    return roots


def _findings(answers: pd.DataFrame) -> pd.DataFrame:
    return answers[[name for name in answers.columns if not family_of(name)]]
