"""Finding-aware retrieval: logistic probes on frozen embeddings, and neighbours ranked by what they predict."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from likecase.cohort.folds import FOLDS, Folds
from likecase.config.retrieval import Exclude
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION
from likecase.core.logistic import fit_logistic, log_loss, logits
from likecase.core.vectors import unit_rows
from likecase.findings.chest import are_chest_reports
from likecase.findings.targets import read_targets
from likecase.records import Neighbour
from likecase.retrieval.index import build_index
from likecase.retrieval.search import Searcher

FILE = "probes.npz"
PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0)
FEWEST_POSITIVES = 5
FEWEST_GROUPS = 20
CANNOT_FIT = (
    f"Finding-aware retrieval needs English chest radiograph reports of at least {FEWEST_GROUPS} training patients and "
    "one validation case. Rank neighbours by the image instead."
)


def can_fit_probes(archive_cases: pd.DataFrame) -> bool:
    train = archive_cases[archive_cases["split"] == "train"]
    enough = train["group_id"].nunique() >= FEWEST_GROUPS and (archive_cases["split"] == "val").any()
    return bool(enough) and are_chest_reports(train["text"])


def require_probes(index: Path) -> None:
    if not (index / FILE).exists():
        raise UserError(CANNOT_FIT)


def fit_probes(archive_cases: pd.DataFrame, embeddings: np.ndarray, out: Path) -> None:
    """Fits on the train cases, chooses the penalty on the val cases, and indexes the train cases."""
    if not can_fit_probes(archive_cases):
        raise UserError(CANNOT_FIT)
    train, val = ((archive_cases["split"] == split).to_numpy() for split in ("train", "val"))
    targets = read_targets(archive_cases["text"][train | val].tolist())
    is_train = train[train | val]
    targets = targets.loc[:, (targets[is_train].sum() >= FEWEST_POSITIVES) | (targets.columns == targets.columns[-1])]
    train_targets, val_targets = targets[is_train].to_numpy(), targets[~is_train].to_numpy()

    inputs = unit_rows(embeddings[train])
    mean, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-6)
    inputs -= mean
    inputs /= scale
    val_inputs = (unit_rows(embeddings[val]) - mean) / scale
    fitted = {penalty: fit_logistic(inputs, train_targets, penalty) for penalty in PENALTIES}
    penalty = min(fitted, key=lambda value: log_loss(logits(val_inputs, fitted[value]), val_targets))

    cases = archive_cases[train]
    folds = Folds(cases).of(cases)
    weights = [fit_logistic(inputs[folds != fold], train_targets[folds != fold], penalty) for fold in range(FOLDS)]
    held_out = np.empty(train_targets.shape)
    for fold, fold_weights in enumerate(weights):
        held_out[folds == fold] = expit(logits(inputs[folds == fold], fold_weights))
    np.savez(
        out / FILE,
        format_version=FORMAT_VERSION,
        targets=np.array(list(targets.columns)),
        mean=mean,
        scale=scale,
        weights=np.stack([*weights, fitted[penalty]]),
        penalty=penalty,
    )
    build_index(cases, _signatures(held_out), out)


class Probes:
    """The folder that `fit_probes` wrote, loaded. A train case is read by probes that never saw its group."""

    def __init__(self, folder: Path) -> None:
        with np.load(folder / FILE) as stored:
            self._targets, self._mean, self._scale, self._weights = (
                stored[name] for name in ("targets", "mean", "scale", "weights")
            )
        self._searcher = Searcher(folder, use_gpu=False)
        self.archive = self._searcher.archive
        self._folds = Folds(self.archive)

    def predict(self, queries: pd.DataFrame, embeddings: np.ndarray) -> pd.DataFrame:
        """The probability of each target, one row for each query."""
        if embeddings.shape[1] != len(self._mean):
            raise UserError(
                f"The queries have {embeddings.shape[1]} dimensions and the probes have {len(self._mean)}. "
                "Embed both with the same encoder."
            )
        folds = self._folds.of(queries)
        scores = np.empty((len(queries), len(self._targets)))
        for fold in np.unique(folds):
            inputs = (unit_rows(embeddings[folds == fold]) - self._mean) / self._scale
            scores[folds == fold] = logits(inputs, self._weights[fold])
        return pd.DataFrame(expit(scores), columns=self._targets.tolist())

    def search(self, queries: pd.DataFrame, embeddings: np.ndarray, k: int, exclude: Exclude) -> list[list[Neighbour]]:
        """Finds each query's k neighbours, scored by the similarity of the two images' predicted findings."""
        return self._searcher.search(queries, _signatures(self.predict(queries, embeddings).to_numpy()), k, exclude)


def _signatures(probabilities: np.ndarray) -> np.ndarray:
    """The cosine of two of these is the Bhattacharyya coefficient of the probabilities, each scaled to sum to 1."""
    roots: np.ndarray = np.sqrt(probabilities)
    return roots
