"""Embeds images with a user's function."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from likecase.core.progress import Progress
from likecase.core.read_ahead import read_ahead, verify_reads
from likecase.plugins.returned import one_for_each
from likecase.readers.images.load import load_image


def embed_batches(
    function: Callable[..., Any], cases: pd.DataFrame, batch_size: int, workers: int
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Yields each batch's cases, and the rows that the function returned for their images."""
    paths, progress = cases["image"].tolist(), Progress("embedding images", len(cases))
    read = verify_reads(load_image, dict(zip(paths, cases["image_hash"], strict=True)))
    images = read_ahead(read, paths, workers, batch_size)
    for start in range(0, len(cases), batch_size):
        batch = cases.iloc[start : start + batch_size]
        returned = function(list(islice(images, batch_size)))
        yield batch, one_for_each(returned, len(batch), "The encoder", "images", rows=True)
        progress.advance(len(batch))
