"""An archive's index by findings, or by the image where it cannot train probes."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.config.datasets import Declared
from likecase.findings.chest import DETECT
from likecase.retrieval import probes
from likecase.retrieval.index import build_index
from likecase.retrieval.search import Searcher

log = logging.getLogger(__name__)


def index_by_findings(cases: pd.DataFrame, embeddings: np.ndarray, out: Path, declared: Declared = DETECT) -> str:
    """Indexes the train cases, and returns what they are ranked by."""
    if probes.can_fit_probes(cases, declared):
        probes.fit_probes(cases, embeddings, out, declared)
        return "findings"
    log.info("This archive cannot train probes of chest findings, so its cases are ranked by the image.")
    train = (cases["split"] == "train").to_numpy()
    build_index(cases[train], embeddings[train], out)
    return "image"


def open_index(folder: Path) -> probes.Probes | Searcher:
    return probes.Probes(folder) if (folder / probes.FILE).exists() else Searcher(folder, use_gpu=False)
