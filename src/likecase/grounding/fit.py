"""Everything that grounding learns from one archive."""

import logging
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from likecase.cohort.folds import FOLDS
from likecase.cohort.store import blank_evidence
from likecase.config.datasets import Declared
from likecase.config.grounding import Grounding
from likecase.consensus.archive import GroundedArchive, Likeness
from likecase.consensus.calibration import Calibration, fit_platt
from likecase.consensus.draft import Consensus, draft_consensus, tune_consensus
from likecase.consensus.novelty import fit_novelty
from likecase.consensus.style import fit_style
from likecase.core.errors import UserError
from likecase.core.files import write_json
from likecase.core.hashing import draw
from likecase.findings.chest import DETECT, decide_domain
from likecase.findings.labeler import present
from likecase.findings.observations import OBSERVATIONS
from likecase.grounding.forecast import forecast
from likecase.grounding.grounder import FILE, Fitted
from likecase.grounding.outcome import case_f1, misses_finding
from likecase.retrieval import probes
from likecase.retrieval.index import ARCHIVE, INDEX
from likecase.text.language import ENGLISH

log = logging.getLogger(__name__)
MOST_HELD_OUT = 500
# Probes come calibrated on the train cases, ten of which count for one held-out case. Neighbours' votes do not.
PRIOR_SHARE, FEWEST_PRIOR, MOST_PRIOR = 0.1, 10, 200


def fit_grounding(
    cases: pd.DataFrame,
    embeddings: np.ndarray,
    index: Path,
    out: Path,
    settings: Grounding,
    *,
    whole: bool = False,
    declared: Declared = DETECT,
) -> None:
    """Calibrates the forecasts and tunes `consensus` on the val cases, which search the train cases in `index`.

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
    domain = decide_domain(archive["text"], declared)
    chest, english = domain.chest, domain.language == ENGLISH
    judged = "are judged by their " + ("findings" if chest else "words") if english else "get no confidence"
    log.info("The archive's domain is %s, since %s. Drafts %s.", "chest" if chest else "general", domain.why, judged)
    for name in (INDEX, ARCHIVE, probes.FILE):
        if (index / name).exists():
            shutil.copyfile(index / name, out / name)
    validation = ~searched & (cases["split"] == "val").to_numpy()
    rows = np.flatnonzero(validation if validation.any() else searched)
    rows = np.array(sorted(rows, key=lambda row: draw(0, "grounding", cases["case_id"].iloc[row]))[:MOST_HELD_OUT])
    held_out, vectors = cases.iloc[rows], embeddings[searched]
    if chest and (out / probes.FILE).exists():
        fit_style(archive, vectors, out)
    fit_novelty(archive, vectors, settings.unlike_share, out)
    del vectors

    pool = settings.pool if chest else settings.caption_pool
    grounded = GroundedArchive(out, chest, pool)
    likenesses = list(grounded.likenesses(held_out, embeddings[rows], "patient"))
    references = held_out["text"].tolist()
    prior = int(np.clip(PRIOR_SHARE * len(archive), FEWEST_PRIOR, MOST_PRIOR)) if chest and grounded.probes else 0
    folds = grounded.folds.of(held_out)
    # The cases that each calibration is fitted on: all but one fold's, and lastly all.
    others = [*(folds != fold for fold in range(FOLDS)), np.full(len(rows), True)]

    calibrations, consensus = [Calibration() for _ in others], Consensus()
    if chest:
        calibrations = _calibrate_findings(likenesses, references, others, prior)
        likenesses = [likeness.calibrated(calibrations[fold]) for likeness, fold in zip(likenesses, folds, strict=True)]
    evidence = [likeness.for_consensus(pool) for likeness in likenesses]
    if chest and validation.any():
        consensus = tune_consensus(references, *zip(*evidence, strict=True))
    composed = [
        draft_consensus(case, *of, consensus, english).text
        for case, of in zip(blank_evidence(held_out), evidence, strict=True)
    ]
    trials = _try_drafts(composed, likenesses, references, chest)
    for calibration, kept in zip(calibrations, others, strict=True):
        _calibrate_drafts(calibration, trials[kept[trials["case"]]], chest, prior)
    fitted = Fitted(chest=chest, pool=pool, consensus=consensus, calibrations=calibrations, english=english)
    write_json(out / FILE, fitted.model_dump())


def _calibrate_findings(
    likenesses: list[Likeness], references: list[str], subsets: list[np.ndarray], prior: int
) -> list[Calibration]:
    """One calibration on each subset of the cases."""
    predicted = pd.DataFrame([likeness.probabilities for likeness in likenesses])[list(OBSERVATIONS)].to_numpy()
    true = present(references)
    return [
        Calibration(
            finding=fit_platt(predicted[kept, :-1], true[kept, :-1], prior * (len(OBSERVATIONS) - 1)),
            no_finding=fit_platt(predicted[kept, -1], true[kept, -1], prior),
        )
        for kept in subsets
    ]


def _try_drafts(composed: list[str], likenesses: list[Likeness], references: list[str], chest: bool) -> pd.DataFrame:
    """The forecast and the outcome of drafts that span what systems write.

    They are the consensus, the nearest report, the three nearest run together, and another case's nearest report.
    """
    rows = []
    for case, (own, likeness, reference) in enumerate(zip(composed, likenesses, references, strict=True)):
        nearest = [neighbour.text for neighbour in likeness.neighbours[:3]]
        for text in (own, nearest[0], "\n\n".join(nearest), likenesses[case - 1].neighbours[0].text):
            outcome = case_f1(text, reference, chest), chest and misses_finding(text, reference)
            rows.append((case, *forecast(text, likeness), *outcome))
    return pd.DataFrame(rows, columns=["case", "estimates", "miss_risk", "f1", "missed"])


def _calibrate_drafts(calibration: Calibration, trials: pd.DataFrame, chest: bool, prior: int) -> None:
    estimates = np.array(trials["estimates"].tolist())
    if chest:
        calibration.miss_risk = fit_platt(trials["miss_risk"], trials["missed"], prior)
    else:
        calibration.weights = nnls(estimates, trials["f1"].to_numpy())[0].tolist()
    calibration.f1 = fit_platt(estimates @ calibration.weights, trials["f1"], prior)
