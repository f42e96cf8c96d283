"""Calibrated linear probes on frozen embeddings: ridge regression, then Platt scaling by nested cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from likecase.cohort.folds import FOLDS, UNSEEN, Folds
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION
from likecase.core.logistic import fit_logistic, logits
from likecase.core.vectors import ROWS_AT_ONCE, unit_rows
from likecase.embeddings.ridge import FoldedRidge

# As multiples of the embedding's width.
PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.03)
SLOPE_PENALTY = 1.0


@dataclass(frozen=True)
class LinearProbes:
    """A probe for each target, fitted once without each fold, and once on all for cases from outside."""

    targets: list[str]
    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    """[folds + 1, width + 1, targets], on standardised unit rows, the bias last."""
    folds: Folds

    def predict(self, queries: pd.DataFrame, embeddings: np.ndarray) -> pd.DataFrame:
        """The probability of each target, one row for each query, from probes that never saw the query's group."""
        if embeddings.shape[1] != len(self.mean):
            raise UserError(
                f"The queries have {embeddings.shape[1]} dimensions and the probes have {len(self.mean)}. "
                "Embed both with the same encoder."
            )
        folds = self.folds.of(queries)
        scores = np.empty((len(queries), len(self.targets)))
        for fold in np.unique(folds):
            own = np.flatnonzero(folds == fold)
            for rows in np.split(own, range(ROWS_AT_ONCE, len(own), ROWS_AT_ONCE)):
                scores[rows] = logits((unit_rows(embeddings[rows]) - self.mean) / self.scale, self.weights[fold])
        return pd.DataFrame(expit(scores), columns=self.targets)

    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights [width, targets] and biases that take the unit embedding of a case from outside to its logits."""
        weights = self.weights[UNSEEN, :-1] / self.scale[:, None]
        return weights, self.weights[UNSEEN, -1] - self.mean @ weights

    def save(self, path: Path, **extras: Any) -> None:
        arrays = {"targets": np.array(self.targets, str), "mean": self.mean, "scale": self.scale}
        np.savez(path, format_version=FORMAT_VERSION, weights=self.weights, **arrays, **extras)

    @classmethod
    def load(cls, path: Path, train: pd.DataFrame) -> Self:
        """`train` holds the cases that the probes were fitted on, in any order. Their texts are not needed."""
        with np.load(path) as stored:
            return cls(stored["targets"].tolist(), stored["mean"], stored["scale"], stored["weights"], Folds(train))


def fit_linear_probes(
    train: pd.DataFrame, embeddings: np.ndarray, targets: pd.DataFrame, families: Sequence[str] | None = None
) -> LinearProbes:
    """Fits a probe for each column of `targets`, whose values are true, false, or NaN where the question is moot.

    A probe is calibrated on its own score and on the summed scores of its family, which lends a rare target the
    evidence of the common ones. By default all are one family.
    """
    if (groups := train["group_id"].nunique()) < FOLDS:
        raise UserError(f"Probes need at least {FOLDS} training patients, and there are {groups}. Add cases.")
    dealt = Folds(train)
    folds, truth = dealt.of(train), targets.to_numpy(np.float32)
    sample = unit_rows(embeddings[:: 1 + len(embeddings) // ROWS_AT_ONCE])
    mean, scale = sample.mean(axis=0), np.maximum(sample.std(axis=0), 1e-6)
    ridge = FoldedRidge(lambda rows: (unit_rows(embeddings[rows]) - mean) / scale, truth, folds)
    penalty, solutions, held_out = _cross_validate(ridge, truth, folds, len(mean))

    # The probes for a fold are calibrated on scores of the other folds, from fits that saw neither.
    scores = np.zeros((FOLDS, *truth.shape), np.float32)
    for pair in combinations(range(FOLDS), 2):
        solution = ridge.fit(penalty, pair)
        for outer, inner in (pair, pair[::-1]):
            scores[outer, folds == inner] = ridge.scores(solution, inner)
    names = np.array(families or [""] * truth.shape[1])
    related = (names[:, None] == names).astype(np.float32)
    weights = []
    for fold, (solution, own) in enumerate(zip([*solutions, ridge.fit(penalty)], [*scores, held_out], strict=True)):
        mixing = _calibrate(own[folds != fold], truth[folds != fold], related)
        weights.append(np.vstack([ridge.weights(solution) @ mixing[:-1], mixing[-1]]))
    return LinearProbes(list(targets.columns), mean, scale, np.stack(weights), dealt)


def best_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The least probability to name, for the highest micro-F1. Where nothing is ever true, it names nothing."""
    if not truth.any():
        return np.inf
    values, places = np.unique(-probabilities.ravel(), return_inverse=True)
    named, hits = np.bincount(places).cumsum(), np.bincount(places, truth.ravel()).cumsum()
    return float(-values[np.argmax(hits / (named + truth.sum()))])


def _cross_validate(
    ridge: FoldedRidge, truth: np.ndarray, folds: np.ndarray, width: int
) -> tuple[float, list[np.ndarray], np.ndarray]:
    """The penalty whose held-out scores explain most variance once rescaled, with its solutions and those scores."""
    centred = pd.DataFrame(truth).pipe(lambda table: table - table.mean()).fillna(0).to_numpy()

    def trial(penalty: float) -> tuple[float, list[np.ndarray], np.ndarray]:
        solutions, scores = [ridge.fit(penalty, [fold]) for fold in range(FOLDS)], np.empty_like(truth)
        for fold, solution in enumerate(solutions):
            scores[folds == fold] = ridge.scores(solution, fold)
        return penalty, solutions, scores

    def explained(scores: np.ndarray) -> float:
        shared, spread = (centred * scores).sum(axis=0), np.square(scores).sum(axis=0)
        return float((shared.clip(0) ** 2 / np.maximum(spread, 1e-12)).sum())

    return max((trial(penalty * width) for penalty in PENALTIES), key=lambda tried: explained(tried[2]))


def _calibrate(scores: np.ndarray, truth: np.ndarray, related: np.ndarray) -> np.ndarray:
    """The affine map [targets + 1, targets] from scores to logits. A target that is never known gets even odds."""
    pooled, count = scores @ related, truth.shape[1]
    mixing = np.zeros((count + 1, count))
    for target in np.flatnonzero(~np.isnan(truth).all(axis=0)):
        known = ~np.isnan(truth[:, target])
        inputs, hits = np.column_stack([scores[known, target], pooled[known, target]]), truth[known, target] > 0
        spread = np.maximum(np.sqrt(np.square(inputs, dtype=float).mean(axis=0)), 1e-6)
        # Platt's softened targets keep a few cases from giving certainty.
        soft = np.where(hits, 1 - 1 / (hits.sum() + 2), 1 / ((~hits).sum() + 2))
        own, family, mixing[-1, target] = fit_logistic(inputs / spread, soft[:, None], SLOPE_PENALTY)[:, 0]
        mixing[:-1, target] = related[:, target] * (family / spread[1])
        mixing[target, target] += own / spread[0]
    return mixing
