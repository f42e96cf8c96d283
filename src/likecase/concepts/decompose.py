"""Decomposing a cohort's images, and later new ones, into concepts."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from likecase.concepts.splice import Splice, training_mean
from likecase.concepts.store import Basis, name_top, read_basis, write_concepts
from likecase.core.progress import Progress


def decompose(
    cases: pd.DataFrame,
    embeddings: np.ndarray,
    vocabulary: Sequence[str],
    text_embeddings: np.ndarray,
    lambda_: float,
    out: Path,
    device: torch.device | None = None,
) -> None:
    """Writes `concepts.h5` for all `cases`, centred on those whose split is `train`."""
    if len(vocabulary) != len(text_embeddings):
        raise ValueError(f"{len(vocabulary)} concepts but {len(text_embeddings)} text embeddings")
    splice = Splice.from_texts(text_embeddings, training_mean(cases, embeddings), device)
    progress = Progress("decomposing images", len(cases))

    def batches() -> Iterator[np.ndarray]:
        for batch in splice.batches(embeddings, lambda_):
            yield batch
            progress.advance(len(batch))

    basis = Basis(list(vocabulary), splice.dictionary, splice.image_mean, lambda_)
    write_concepts(out, basis.concepts, list(cases["case_id"]), batches(), basis)


class Decomposer:
    """Decomposes new images exactly as the cases in a stored `concepts.h5` were."""

    def __init__(self, folder: Path, device: torch.device | None = None) -> None:
        self.basis = read_basis(folder)
        self._splice = Splice(self.basis.dictionary, self.basis.image_mean, device)

    def coefficients(self, embeddings: np.ndarray) -> np.ndarray:
        return self._splice.coefficients(embeddings, self.basis.lambda_)

    def top_concepts(self, embeddings: np.ndarray, top: int) -> list[list[str]]:
        return name_top(self.coefficients(embeddings), self.basis.concepts, top)
