"""An exact FAISS index of an archive's images, beside the cases that its rows stand for."""

from pathlib import Path

import faiss
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from likecase.core.files import FORMAT_VERSION
from likecase.core.vectors import ROWS_AT_ONCE, unit_rows

INDEX = "index.faiss"
ARCHIVE = "archive.parquet"


def build_index(archive_cases: pd.DataFrame, embeddings: np.ndarray, out: Path) -> None:
    """Rows are stored in order of case id, which is what breaks ties in a search."""
    if len(archive_cases) != len(embeddings):
        raise ValueError(f"{len(archive_cases)} cases but {len(embeddings)} embeddings")
    archive = archive_cases.drop(columns="person", errors="ignore").reset_index(drop=True).sort_values("case_id")
    index = faiss.IndexFlatIP(embeddings.shape[1])
    for start in range(0, len(archive), ROWS_AT_ONCE):
        index.add(unit_rows(embeddings[archive.index[start : start + ROWS_AT_ONCE]]))
    faiss.write_index(index, str(out / INDEX))
    archive.attrs = {"format_version": FORMAT_VERSION}
    archive.to_parquet(out / ARCHIVE, index=False)


def read_archive(folder: Path) -> pd.DataFrame:
    """The index's cases. Their signatures are large and seldom used, so they are not made into Python objects."""
    table = pq.read_table(folder / ARCHIVE, memory_map=True, pre_buffer=False)
    archive: pd.DataFrame = table.to_pandas(types_mapper={pa.binary(): pd.ArrowDtype(pa.binary())}.get)
    return archive
