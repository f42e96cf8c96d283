"""A heat map for each concept of an image."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from torch import Tensor

from likecase.core.progress import Progress
from likecase.encoders.base import Encoder
from likecase.encoders.preprocess import field_of_view
from likecase.heatmaps.gradeclip import UnsuitableTower, grad_eclip
from likecase.heatmaps.store import HeatMap, HeatMaps
from likecase.readers.images.load import load_image

log = logging.getLogger(__name__)


def explain_image(
    encoder: Encoder, path: Path | str, concepts: Sequence[str], label: str = "", texts: Tensor | None = None
) -> list[HeatMap]:
    """May raise `UnsuitableTower`. `label` names the encoder on a page; `texts` replaces the concepts' embeddings."""
    image = load_image(path, at_least=2 * encoder.preprocessing.resize)
    left, top, right, bottom = field_of_view(encoder.preprocessing, *image.size)
    box = left / image.width, top / image.height, right / image.width, bottom / image.height
    maps = grad_eclip(encoder, encoder.preprocess(image), encoder.embed_texts(concepts) if texts is None else texts)
    return [
        HeatMap(concept=concept, grid=grid, box=box, encoder=label)
        for concept, grid in zip(concepts, (255 * maps).round().int().tolist(), strict=True)
    ]


def explain_cases(encoder: Encoder, cases: pd.DataFrame, concepts: Sequence[Sequence[str]], label: str) -> HeatMaps:
    """Heat maps are an extra, so a tower that has none gives the reason in their place and fails no run."""
    maps, progress = HeatMaps(), Progress("making heat maps", len(cases))
    try:
        for case_id, path, named in zip(cases["case_id"], cases["image"], concepts, strict=True):
            maps.cases[case_id] = explain_image(encoder, path, named, label)
            progress.advance()
    except UnsuitableTower as error:
        log.warning("%s: %s", label, error)
        return HeatMaps(skipped=f"{label}: {error}")
    return maps
