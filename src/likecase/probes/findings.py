"""Probes of the chest findings, and of their sides where the images tell them."""

from pathlib import Path

import numpy as np
import pandas as pd

from likecase.config.datasets import Declared
from likecase.core.errors import UserError
from likecase.findings.chest import DETECT, are_chest_reports
from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.findings.phrases import COVERS
from likecase.findings.targets import Sides, read_claims, target_of, target_table
from likecase.probes.given import GivenFindings, read_probabilities
from likecase.probes.linear import LinearProbes, best_threshold, fit_linear_probes
from likecase.probes.sides import family_of, side_probabilities, side_questions, sides_seen

FILE = "probes.npz"
NAMED = list(OBSERVATIONS[:-1])
FEWEST_POSITIVES = 5
FEWEST_GROUPS = 20
FEWEST_TO_CALIBRATE = 20
CANNOT_FIT = (
    f"Finding-aware retrieval needs English chest radiograph reports of at least {FEWEST_GROUPS} training patients and "
    "one validation case. Rank neighbours by the image instead."
)


def can_fit_probes(archive_cases: pd.DataFrame, declared: Declared = DETECT) -> bool:
    train = archive_cases[archive_cases["split"] == "train"]
    enough = train["group_id"].nunique() >= FEWEST_GROUPS and (archive_cases["split"] == "val").any()
    return bool(enough) and are_chest_reports(train["text"], declared)


def has_probes(folder: Path) -> bool:
    return (folder / FILE).exists()


def require_probes(folder: Path) -> None:
    if not has_probes(folder):
        raise UserError(CANNOT_FIT)


def fit_probes(
    archive_cases: pd.DataFrame, embeddings: np.ndarray, out: Path, declared: Declared = DETECT
) -> pd.DataFrame:
    """Fits on the train cases, and returns their probabilities of findings, each from probes that never saw it.

    The val cases only help to set the threshold of `FindingProbes.likely`.
    """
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
    return _findings(held_out)


def import_findings(
    path: Path, archive_cases: pd.DataFrame, scored: pd.DataFrame, out: Path, declared: Declared = DETECT
) -> pd.DataFrame:
    """Does what `fit_probes` does with a classifier's table, which also has the rows of the `scored` data set."""
    train, val = (archive_cases[archive_cases["split"] == split] for split in ("train", "val"))
    if len(val) < FEWEST_TO_CALIBRATE or not are_chest_reports(train["text"], declared):
        raise UserError(
            f"`findings` needs an archive of English chest reports, with {FEWEST_TO_CALIBRATE} validation cases to "
            f"calibrate on. This one has {len(val):,}."
        )
    truth = target_table([read_claims(text) for text in val["text"]])
    targets = [*sorted({*map(target_of, COVERS), *NAMED}), NO_FINDING]
    given = read_probabilities(path, pd.concat([archive_cases, scored]), targets)
    findings = GivenFindings.calibrated(given, val, truth, train)
    true = truth.reindex(columns=NAMED, fill_value=False).to_numpy()
    threshold = best_threshold(findings.predict(val)[NAMED].to_numpy(), true)
    findings.save(out / FILE, threshold=threshold, sided=np.array([], str))
    return findings.as_given(train)


class FindingProbes:
    """The probes that were fitted on `train`, or a classifier's answers. No probe reads a case of its own groups."""

    def __init__(self, folder: Path, train: pd.DataFrame) -> None:
        with np.load(folder / FILE) as stored:
            self._threshold, self._sided = float(stored["threshold"]), stored["sided"].tolist()
            self._probes = (GivenFindings if "given" in stored else LinearProbes).load(folder / FILE, train)
        self.folds = self._probes.folds

    def for_ranking(self, queries: pd.DataFrame, embeddings: np.ndarray) -> pd.DataFrame:
        """The probabilities that the archive was indexed by, which for a classifier are its own."""
        if isinstance(self._probes, GivenFindings):
            return self._probes.as_given(queries)
        return self.predict(queries, embeddings)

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


def _findings(answers: pd.DataFrame) -> pd.DataFrame:
    return answers[[name for name in answers.columns if not family_of(name)]]
