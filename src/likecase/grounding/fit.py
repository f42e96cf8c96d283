"""Everything that grounding learns from one archive."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from likecase.baselines.consensus.draft import Consensus, draft_consensus, tune_consensus
from likecase.cohort.folds import FOLDS, Folds
from likecase.cohort.store import cases_of
from likecase.config.grounding import Grounding
from likecase.core.errors import UserError
from likecase.core.files import write_json
from likecase.core.hashing import draw
from likecase.findings.chest import are_chest_reports
from likecase.grounding.archive import GroundedArchive
from likecase.grounding.confidence import agreement, case_score, fit_calibration
from likecase.grounding.grounder import FILE, Fitted
from likecase.grounding.novelty import fit_novelty
from likecase.retrieval import probes
from likecase.retrieval.index import ARCHIVE, INDEX
from likecase.text.language import ENGLISH, detect_language

MOST_HELD_OUT = 500


def fit_grounding(
    cases: pd.DataFrame, embeddings: np.ndarray, index: Path, out: Path, settings: Grounding, *, whole: bool = False
) -> None:
    """Tunes `consensus` and calibrates the confidence on the val cases, which search the train cases in `index`.

    With `whole`, every case is searched and will be a query too. Nothing is then tuned, and each fold of whole groups
    is calibrated on the others. An archive without val cases is calibrated in the same way on its train cases.
    """
    searched = np.full(len(cases), True) if whole else (cases["split"] == "train").to_numpy()
    archive = cases[searched]
    if (groups := archive["group_id"].nunique()) < FOLDS:
        raise UserError(
            f"`consensus` and the checks of drafts need an archive of at least {FOLDS} patients, and this one has "
            f"{groups}. Add cases, or set `grounding: null` and leave `consensus` out of `baselines`."
        )
    chest = are_chest_reports(archive["text"])
    for name in (INDEX, ARCHIVE, probes.FILE):
        if (index / name).exists():
            shutil.copyfile(index / name, out / name)
    fit_novelty(archive, embeddings[searched], settings.unlike_share, out)

    validation = ~searched & (cases["split"] == "val").to_numpy()
    rows = np.flatnonzero(validation if validation.any() else searched)
    rows = np.array(sorted(rows, key=lambda row: draw(0, "grounding", cases["case_id"].iloc[row]))[:MOST_HELD_OUT])
    held_out = cases.iloc[rows]
    pool = settings.pool if chest else settings.caption_pool
    likenesses = list(GroundedArchive(out, chest, pool).likenesses(held_out, embeddings[rows], "patient"))

    consensus = Consensus()
    if chest and validation.any():
        pools, probabilities = zip(*likenesses, strict=True)
        consensus = tune_consensus(held_out["text"].tolist(), pools, probabilities, [{}] * len(pools))

    # The consensus, the nearest report and another case's nearest report span the drafts that systems write.
    agreements, scores = np.empty((2, len(rows), 3))
    for row, (case, likeness) in enumerate(zip(cases_of(held_out), likenesses, strict=True)):
        texts = [neighbour.text for neighbour in likeness.pool]
        drafts = [draft_consensus(case, *likeness, {}, consensus).text, texts[0], likenesses[row - 1].pool[0].text]
        agreements[row] = [agreement(text, texts, chest, len(archive)) for text in drafts]
        scores[row] = [case_score(text, case.reference, chest) for text in drafts]
    folds = Folds(archive).of(held_out)
    others = [*(folds != fold for fold in range(FOLDS)), np.full(len(rows), True)]
    calibrations = [fit_calibration(agreements[kept].ravel(), scores[kept].ravel()) for kept in others]
    english = detect_language(archive["text"]) == ENGLISH
    fitted = Fitted(chest=chest, pool=pool, consensus=consensus, calibrations=calibrations, english=english)
    write_json(out / FILE, fitted.model_dump())
