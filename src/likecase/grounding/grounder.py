"""A fitted archive, loaded once: it drafts `consensus` and checks any system's drafts, in the workflow or outside."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from likecase.cohort.store import blank_evidence
from likecase.config.retrieval import Exclude
from likecase.consensus.archive import GroundedArchive, Likeness
from likecase.consensus.calibration import Calibration
from likecase.consensus.draft import Consensus, draft_consensus
from likecase.consensus.novelty import Novelty
from likecase.core.files import FORMAT_VERSION
from likecase.core.progress import Progress
from likecase.findings.observations import OBSERVATIONS
from likecase.grounding.faults import Proofreader
from likecase.grounding.forecast import forecast
from likecase.grounding.support import check_support
from likecase.records import Draft, Neighbour

FILE = "grounding.json"
DIGITS = 4
# The weights of `forecast.RINGS` that give the mean over the three nearest cases.
THREE_NEAREST = [1 / 3, 2 / 3, 0]


class Fitted(BaseModel):
    chest: bool
    pool: int
    consensus: Consensus
    calibrations: list[Calibration]
    """One for each fold of the archive's own cases, and the last for all other images."""
    english: bool = True
    """Support and confidence rest on English negations, so drafts in other languages get neither."""
    format_version: int = FORMAT_VERSION

    @model_validator(mode="before")
    @classmethod
    def _from_lines(cls, stored: Any) -> Any:
        """Reads the files that hold only a slope and an intercept for each fold, on agreement with the nearest cases.

        The chest's forecasts no longer use agreement, so there they stay uncalibrated until the next fit.
        """
        if not isinstance(stored["calibrations"][0], list):
            return stored
        lines = [
            {"weights": THREE_NEAREST, "f1": {"slope": slope, "intercept": intercept}}
            for slope, intercept in stored["calibrations"]
        ]
        return stored | {"calibrations": [{}] * len(lines) if stored["chest"] else lines}


class Grounder:
    """Drafts and checks. In each method, the rows of `queries` and `embeddings` belong to the drafts in order."""

    def __init__(self, folder: Path) -> None:
        self.fitted = Fitted.model_validate_json((folder / FILE).read_bytes())
        self._archive = GroundedArchive(folder, self.fitted.chest, self.fitted.pool)
        self._novelty = Novelty(folder)

    def consensus(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude = "patient") -> list[Draft]:
        """Drafts with their sources, but no confidence yet."""
        progress = Progress("composing drafts", len(queries))
        drafts = []
        for case, likeness in zip(blank_evidence(queries), self._likenesses(queries, embeddings, exclude), strict=True):
            draft = draft_consensus(
                case, *likeness.for_consensus(self.fitted.pool), self.fitted.consensus, self.fitted.english
            )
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
        """Adds support, faults, confidence and novelty, and for the chest `findings` and `miss_risk`.

        Sentences are checked against the case's retrieved `neighbours` and any others that the system itself
        retrieved. The report that `constant` or `random` copies was not retrieved, and is no evidence.
        """
        if [draft.case_id for draft in drafts] != queries["case_id"].tolist():
            raise ValueError("the drafts are not in the order of the queries")
        folds = self._archive.folds.of(queries)
        unlike = self._novelty.unlike(embeddings, folds)
        if not self.fitted.english:
            return [d.model_copy(update={"unlike_archive": bool(odd)}) for d, odd in zip(drafts, unlike, strict=True)]
        likenesses = self._likenesses(queries, embeddings, exclude)
        checked = []
        for draft, retrieved, likeness, fold, odd in zip(drafts, neighbours, likenesses, folds, unlike, strict=True):
            own = [neighbour for neighbour in draft.neighbours if neighbour.score != 0]
            evidence = list({neighbour.case_id: neighbour for neighbour in (*own, *retrieved)}.values())
            judged = self._judge(draft, likeness, self.fitted.calibrations[fold], bool(odd))
            checked.append(check_support(draft, evidence, self.fitted.chest).model_copy(update=judged))
        return checked

    def _likenesses(self, queries: pd.DataFrame, embeddings: np.ndarray, exclude: Exclude) -> Iterator[Likeness]:
        """Each query's calibrated likeness, so that `consensus` is worded by the probabilities shown beside it."""
        found = zip(
            self._archive.likenesses(queries, embeddings, exclude), self._archive.folds.of(queries), strict=True
        )
        return (likeness.calibrated(self.fitted.calibrations[fold]) for likeness, fold in found)

    def _judge(self, draft: Draft, likeness: Likeness, calibration: Calibration, unlike: bool) -> dict[str, Any]:
        faults, soundness = self._proofreader(draft.text, draft.cut_off)
        f1, miss_risk = forecast(draft.text, likeness)
        probabilities = likeness.probabilities
        return {
            "faults": faults,
            "soundness": soundness,
            "unlike_archive": unlike,
            "confidence": 0.0 if unlike else round(soundness * calibration.of_f1(f1), DIGITS),
            "findings": probabilities and {name: round(probabilities[name], DIGITS) for name in OBSERVATIONS},
            "miss_risk": None if miss_risk is None else round(calibration.miss_risk(miss_risk), DIGITS),
        }

    @cached_property
    def _proofreader(self) -> Proofreader:
        return Proofreader(self._archive.cases["text"], self.fitted.chest)
