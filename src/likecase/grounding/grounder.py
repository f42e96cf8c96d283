"""A fitted archive, loaded once: it drafts `consensus` and checks any system's drafts, in the workflow or outside."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from likecase.baselines.consensus.draft import Consensus, draft_consensus
from likecase.cohort.folds import Folds
from likecase.cohort.store import cases_of
from likecase.config.retrieval import Exclude
from likecase.core.files import FORMAT_VERSION
from likecase.core.progress import Progress
from likecase.grounding.archive import GroundedArchive
from likecase.grounding.confidence import agreement, calibrated
from likecase.grounding.novelty import Novelty
from likecase.grounding.support import check_support
from likecase.records import Draft, Neighbour

FILE = "grounding.json"


class Fitted(BaseModel):
    chest: bool
    pool: int
    consensus: Consensus
    calibrations: list[list[float]]
    """One for each fold of the archive's own cases, and the last for all other images."""
    english: bool = True
    """Support and confidence rest on English negations, so drafts in other languages get neither."""
    format_version: int = FORMAT_VERSION


class Grounder:
    """Drafts and checks. In each method, the rows of `queries` and `embeddings` belong to the drafts in order."""

    def __init__(self, folder: Path) -> None:
        self.fitted = Fitted.model_validate_json((folder / FILE).read_bytes())
        self._archive = GroundedArchive(folder, self.fitted.chest, self.fitted.pool)
        self._folds = Folds(self._archive.cases)
        self._novelty = Novelty(folder)

    def consensus(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude = "patient") -> list[Draft]:
        """Drafts with their sources, but no confidence yet."""
        progress = Progress("composing drafts", len(queries))
        drafts = []
        for case, likeness in zip(
            cases_of(queries), self._archive.likenesses(queries, embeddings, exclude), strict=True
        ):
            draft = draft_consensus(case, *likeness, {}, self.fitted.consensus, self.fitted.english)
            drafts.append(check_support(draft, draft.neighbours, self.fitted.chest) if self.fitted.english else draft)
            progress.advance()
        return drafts

    def check(
        self,
        drafts: Sequence[Draft],
        queries: pd.DataFrame,
        embeddings: np.ndarray,
        neighbours: Sequence[Sequence[Neighbour]],
        exclude: Exclude = "patient",
    ) -> list[Draft]:
        """Adds support, confidence and novelty.

        Sentences are checked against the case's retrieved `neighbours` and any others that the system itself
        retrieved. The report that `constant` or `random` copies was not retrieved, and is no evidence.
        """
        if [draft.case_id for draft in drafts] != queries["case_id"].tolist():
            raise ValueError("the drafts are not in the order of the queries")
        folds = self._folds.of(queries)
        unlike = self._novelty.unlike(embeddings, folds)
        if not self.fitted.english:
            return [d.model_copy(update={"unlike_archive": bool(odd)}) for d, odd in zip(drafts, unlike, strict=True)]
        likenesses = self._archive.likenesses(queries, embeddings, exclude)
        checked = []
        for draft, retrieved, (pool, _), fold, strange in zip(
            drafts, neighbours, likenesses, folds, unlike, strict=True
        ):
            own = [neighbour for neighbour in draft.neighbours if neighbour.score != 0]
            evidence = list({neighbour.case_id: neighbour for neighbour in (*own, *retrieved)}.values())
            agrees = agreement(
                draft.text, [neighbour.text for neighbour in pool], self.fitted.chest, len(self._archive.cases)
            )
            confidence = 0.0 if strange else round(calibrated(agrees, self.fitted.calibrations[fold]), 6)
            supported = check_support(draft, evidence, self.fitted.chest)
            checked.append(supported.model_copy(update={"confidence": confidence, "unlike_archive": bool(strange)}))
        return checked
