"""CheXbert's labels, through the f1chexbert package."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from likecase.config.clinical import Chexbert
from likecase.core.errors import UserError
from likecase.findings.observations import OBSERVATIONS
from likecase.models.weights import locate
from likecase.scoring.clinical.launch import run_worker


def locate_chexbert(settings: Chexbert) -> dict[str, str]:
    """The model's local files. Call it early to learn that they are missing before anything is built."""
    weights = locate(settings.weights)
    checkpoint = weights / "chexbert.pth" if weights.is_dir() else weights
    if not checkpoint.is_file():
        raise UserError(f"{settings.weights.source} holds no chexbert.pth. {settings.weights.advice}")
    return {"weights": str(checkpoint), "bert": str(locate(settings.bert))}


def label_texts(texts: Iterable[str], settings: Chexbert, python: Path) -> pd.DataFrame:
    """A row for each distinct text: 1 positive, 0 negative, -1 uncertain, NaN unmentioned. Blank text has no labels."""
    distinct = list(dict.fromkeys(texts))
    stated = [text for text in distinct if text.strip()]
    request = {"model": "CheXbert", "texts": stated, **locate_chexbert(settings)}
    rows, _ = run_worker(python, request, settings.weights.advice)
    labels = pd.DataFrame(rows, index=stated, columns=list(OBSERVATIONS), dtype=float)
    return labels.reindex(pd.Index(distinct, name="text"))
