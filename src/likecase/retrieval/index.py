"""An exact FAISS index of an archive's images, beside the cases that its rows stand for."""

from pathlib import Path

import faiss
import numpy as np
import pandas as pd

from likecase.errors import UserError
from likecase.files import FORMAT_VERSION

INDEX = "index.faiss"
ARCHIVE = "archive.parquet"


def build_index(archive_cases: pd.DataFrame, embeddings: np.ndarray, out: Path) -> None:
    """Rows are stored in order of case id, which is what breaks ties in a search."""
    if len(archive_cases) != len(embeddings):
        raise ValueError(f"{len(archive_cases)} cases but {len(embeddings)} embeddings")
    archive = archive_cases.reset_index(drop=True).sort_values("case_id")
    index = faiss.IndexFlatIP(embeddings.shape[1])
    index.add(unit_rows(embeddings[archive.index]))
    faiss.write_index(index, str(out / INDEX))
    archive.attrs = {"format_version": FORMAT_VERSION}
    archive.to_parquet(out / ARCHIVE, index=False)


def unit_rows(embeddings: np.ndarray) -> np.ndarray:
    """Float32 unit rows, each of which depends on its own input row alone, to the last bit."""
    rows = np.array(embeddings, dtype=np.float32, order="C")
    for start in range(0, len(rows), 4096):
        block = rows[start : start + 4096]
        norms = np.sqrt(exact_dot(block, block))
        if not (np.isfinite(norms) & (norms > 0)).all():
            raise UserError("An embedding is zero, NaN or infinite. Check the encoder's weights, or run it in float32.")
        block /= norms[:, None]
    return rows


def exact_dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Row by row in float64. A matrix product would add in an order that varies with the batch and the threads."""
    products: np.ndarray = np.multiply(left, right, dtype=np.float64).sum(axis=1)
    return products
