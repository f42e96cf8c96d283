"""Whether an image is unlike anything in the archive: its Mahalanobis distance from the archive's embeddings."""

import logging
import math
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.cohort.folds import FOLDS, UNSEEN, Folds
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION
from likecase.core.vectors import unit_rows

log = logging.getLogger(__name__)
FILE = "novelty.npz"
MOST_CASES = 20_000
MOST_DIMENSIONS = 768


def fit_novelty(archive: pd.DataFrame, embeddings: np.ndarray, share: float, out: Path) -> None:
    """Measures each fold of whole groups from the others, and sets a threshold that `share` of them pass."""
    folds = Folds(archive).of(archive)
    sample = slice(None, None, 1 + len(archive) // MOST_CASES)
    vectors, folds = unit_rows(embeddings[sample]), folds[sample]
    basis = _subspace(vectors.shape[1])
    projected = vectors @ basis
    means = [vectors[folds != fold].mean(axis=0) for fold in range(FOLDS)]
    whiteners = [_whitener(projected[folds != fold], basis) for fold in range(FOLDS)]
    distances = np.empty(len(vectors))
    for fold in range(FOLDS):
        distances[folds == fold] = _distances(vectors[folds == fold], means[fold], whiteners[fold])
    if len(distances) * share < 1:
        log.warning("With %d cases in the archive, more images may be flagged as unlike it than asked.", len(distances))
    thresholds = [_threshold(distances[folds != fold], share) for fold in range(FOLDS + 1)]
    np.savez(out / FILE, format_version=FORMAT_VERSION, means=means, whiteners=whiteners, thresholds=thresholds)


class Novelty:
    def __init__(self, folder: Path) -> None:
        with np.load(folder / FILE) as stored:
            self._means, self._whiteners, self._thresholds = (stored[n] for n in ("means", "whiteners", "thresholds"))

    def unlike(self, embeddings: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """An archive case is measured by the fold that lacks it, and any other image by the mean of all folds."""
        if embeddings.shape[1] != self._means.shape[1]:
            raise UserError(
                f"The queries have {embeddings.shape[1]} dimensions and the archive has {self._means.shape[1]}. "
                "Embed both with the same encoder."
            )
        vectors = unit_rows(embeddings)
        distances = np.stack([_distances(vectors, *pair) for pair in zip(self._means, self._whiteners, strict=True)])
        own = distances[np.minimum(folds, FOLDS - 1), np.arange(len(vectors))]
        unlike: np.ndarray = np.where(folds == UNSEEN, distances.mean(axis=0), own) > self._thresholds[folds]
        return unlike


def _subspace(width: int) -> np.ndarray:
    """Orthonormal directions to measure along: random ones for a wide embedding, whose covariance would be costly."""
    if width <= MOST_DIMENSIONS:
        return np.eye(width)
    return np.linalg.qr(np.random.default_rng(0).normal(size=(width, MOST_DIMENSIONS))).Q


def _whitener(projected: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The map from a centred embedding to independent parts of variance 1.

    Shrinkage keeps the covariance invertible where there are fewer cases than dimensions.
    """
    from sklearn.covariance import OAS  # it is slow to import, and a draft only reads what was fitted

    variances, axes = np.linalg.eigh(OAS(store_precision=False).fit(projected).covariance_)
    whitener: np.ndarray = (basis @ axes / np.sqrt(np.maximum(variances, 1e-12))).astype(np.float32)
    return whitener


def _distances(vectors: np.ndarray, mean: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    distances: np.ndarray = np.linalg.norm((vectors - mean) @ whitener, axis=1)
    return distances


def _threshold(distances: np.ndarray, share: float) -> float:
    """The conformal quantile: a new image of the same kind lies beyond it with probability at most `share`."""
    rank = math.ceil((len(distances) + 1) * (1 - share))
    return float(np.sort(distances)[min(rank, len(distances)) - 1])
