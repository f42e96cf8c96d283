"""The folder that `fit_grounding` completed, loaded once to check any system's drafts."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likecase.config.retrieval import Exclude
from likecase.consensus.archive import Likeness
from likecase.consensus.drafter import FILE, ConsensusDrafter, Fitted
from likecase.core.files import read_json
from likecase.findings.observations import OBSERVATIONS
from likecase.grounding.faults import Proofreader
from likecase.grounding.forecast import ForecastCalibration, forecast
from likecase.grounding.support import check_support
from likecase.records import Draft, Neighbour

DIGITS = 4


def cite_sources(drafts: list[Draft], fitted: Fitted) -> list[Draft]:
    """Gives drafts of `consensus` the support of their own neighbours, which they keep even if nothing is checked."""
    return [check_support(draft, draft.neighbours, fitted.chest) for draft in drafts] if fitted.english else drafts


class Grounder:
    def __init__(self, folder: Path) -> None:
        self.consensus = ConsensusDrafter(folder)
        self._calibrations = [ForecastCalibration(**one) for one in read_json(folder / FILE)["calibrations"]]

    def check(
        self,
        drafts: Sequence[Draft],
        queries: pd.DataFrame,
        embeddings: np.ndarray,
        neighbours: Sequence[Sequence[Neighbour]],
        exclude: Exclude = "patient",
    ) -> list[Draft]:
        """Adds support, faults, confidence and novelty, and for the chest `findings` and `miss_risk`.

        The rows of `queries` and `embeddings` belong to the drafts in order. Sentences are checked against the case's
        retrieved `neighbours` and any others that the system itself retrieved. The report that `constant` or `random`
        copies was not retrieved, and is no evidence.
        """
        if [draft.case_id for draft in drafts] != queries["case_id"].tolist():
            raise ValueError("the drafts are not in the order of the queries")
        fitted, folds = self.consensus.fitted, self.consensus.archive.folds.of(queries)
        unlike = self.consensus.novelty.unlike(embeddings, folds)
        if not fitted.english:
            return [d.model_copy(update={"unlike_archive": bool(odd)}) for d, odd in zip(drafts, unlike, strict=True)]
        likenesses = self.consensus.likenesses(queries, embeddings, exclude)
        checked = []
        for draft, retrieved, likeness, fold, odd in zip(drafts, neighbours, likenesses, folds, unlike, strict=True):
            own = [neighbour for neighbour in draft.neighbours if neighbour.score != 0]
            evidence = list({neighbour.case_id: neighbour for neighbour in (*own, *retrieved)}.values())
            judged = self._judge(draft, likeness, self._calibrations[fold], bool(odd))
            checked.append(check_support(draft, evidence, fitted.chest).model_copy(update=judged))
        return checked

    def _judge(
        self, draft: Draft, likeness: Likeness, calibration: ForecastCalibration, unlike: bool
    ) -> dict[str, Any]:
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
        return Proofreader(self.consensus.archive.cases["text"], self.consensus.fitted.chest)
