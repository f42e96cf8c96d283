"""SpLiCE (CEMRAG, Appendix A): centre images and concepts, then write each image as a sparse sum of concepts."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
import torch

from likecase.concepts.lasso import NonNegativeLasso
from likecase.core.errors import UserError
from likecase.models.devices import best_device

BATCH_ENTRIES = 2**18
MEAN_BATCH = 4096
# What is left of a float32 vector after taking away its equal is rounding noise, and has no direction.
NEGLIGIBLE_NORM = 1e-6


class Splice:
    def __init__(self, dictionary: np.ndarray, image_mean: np.ndarray, device: torch.device | None = None) -> None:
        """`dictionary` holds centred unit rows, and `image_mean` the mean of unit training embeddings."""
        self.dictionary, self.image_mean = dictionary, image_mean
        self.device = device or best_device()
        self._lasso = NonNegativeLasso(torch.tensor(dictionary, device=self.device))

    @classmethod
    def from_texts(
        cls, text_embeddings: np.ndarray, image_mean: np.ndarray, device: torch.device | None = None
    ) -> Self:
        if text_embeddings.shape[1] != len(image_mean):
            raise UserError(
                f"Concepts have {text_embeddings.shape[1]} dimensions and images {len(image_mean)}. "
                "SpLiCE needs an encoder whose image and text towers share one space."
            )
        concepts = unit(text_embeddings)
        return cls(unit(concepts - concepts.mean(axis=0)).astype(np.float32), image_mean, device)

    def batches(self, embeddings: np.ndarray, lambda_: float) -> Iterator[np.ndarray]:
        """The coefficients of consecutive rows, a bounded number at a time."""
        size = max(256, BATCH_ENTRIES // len(self.dictionary))
        for start in range(0, len(embeddings), size):
            targets = unit(unit(embeddings[start : start + size]) - self.image_mean)
            yield self._lasso.solve(torch.from_numpy(targets), lambda_).float().cpu().numpy()

    def coefficients(self, embeddings: np.ndarray, lambda_: float) -> np.ndarray:
        return np.concatenate([np.zeros((0, len(self.dictionary)), np.float32), *self.batches(embeddings, lambda_)])

    def reconstruction_cosine(self, embeddings: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Each image's cosine with its reconstruction. SpLiCE adds the mean back, so zeros score above 0."""
        rebuilt = unit(unit(coefficients @ self.dictionary) + self.image_mean)
        cosine: np.ndarray = np.einsum("ij,ij->i", rebuilt, unit(embeddings))
        return cosine


def training_mean(cases: pd.DataFrame, embeddings: np.ndarray) -> np.ndarray:
    if len(cases) != len(embeddings):
        raise ValueError(f"{len(cases)} cases but {len(embeddings)} embeddings")
    rows = np.flatnonzero(cases["split"] == "train")
    if not len(rows):
        raise UserError("SpLiCE centres images on the training cases' mean, and there are none. Add training cases.")
    total = np.zeros(embeddings.shape[1])
    for start in range(0, len(rows), MEAN_BATCH):
        total += unit(embeddings[rows[start : start + MEAN_BATCH]]).sum(axis=0)
    return (total / len(rows)).astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    """The paper's sigma, in float64. A row with no direction becomes zero."""
    vectors = vectors.astype(np.float64)
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    if not np.isfinite(norms).all():
        raise UserError("An embedding holds NaN or infinity. Check the encoder's weights, or run it in float32.")
    vectors /= np.where(norms > NEGLIGIBLE_NORM, norms, np.inf)
    return vectors
