"""The folder that `fit_consensus` wrote, loaded once to draft any number of images."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from likecase.cohort.store import blank_evidence
from likecase.config.retrieval import Exclude
from likecase.consensus.archive import Archive, Likeness
from likecase.consensus.calibration import Calibration
from likecase.consensus.draft import Consensus, draft_consensus
from likecase.consensus.novelty import Novelty
from likecase.core.files import FORMAT_VERSION
from likecase.core.progress import Progress
from likecase.records import Draft, Evidence

FILE = "grounding.json"


class Fitted(BaseModel):
    chest: bool
    pool: int
    consensus: Consensus
    calibrations: list[Calibration]
    """One for each fold of the archive's own cases, and the last for all other images."""
    english: bool = True
    """Support and confidence rest on English negations, so drafts in other languages get neither."""
    format_version: int = FORMAT_VERSION

    def draft(self, case: Evidence, likeness: Likeness) -> Draft:
        return draft_consensus(case, *likeness.for_consensus(self.pool), self.consensus, self.english, likeness.unlike)


class ConsensusDrafter:
    """In each method, the rows of `embeddings` are those of `queries`."""

    def __init__(self, folder: Path) -> None:
        self.fitted = Fitted.model_validate_json((folder / FILE).read_bytes())
        self.archive = Archive(folder, self.fitted.chest, self.fitted.pool)
        self._novelty = Novelty(folder)

    def draft(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude = "patient") -> list[Draft]:
        progress, drafts = Progress("composing drafts", len(queries)), []
        for case, likeness in zip(blank_evidence(queries), self.likenesses(queries, embeddings, exclude), strict=True):
            drafts.append(self.fitted.draft(case, likeness))
            progress.advance()
        return drafts

    def likenesses(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude) -> Iterator[Likeness]:
        """Each query's calibrated likeness, so that a draft is worded by the probabilities shown beside it."""
        folds = self.archive.folds.of(queries)
        unlike = self._novelty.unlike(embeddings, folds).tolist()
        for likeness, fold, odd in zip(
            self.archive.likenesses(queries, embeddings, exclude), folds, unlike, strict=True
        ):
            yield likeness.calibrated(self.fitted.calibrations[fold])._replace(unlike=odd)
