"""Unblinds a study: every rating beside its system and text, and the comparison of the two systems."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likecase import NOTICE
from likecase.core.errors import UserError
from likecase.core.files import atomic_write
from likecase.core.spreadsheets import escape_formulas
from likecase.review.protocol import BEST, CRITERIA, SIDES, WORST
from likecase.review.statistics import exact_agreement, mean_interval, ordinal_alpha, signed_rank_p
from likecase.review.study import Study
from likecase.scoring.contrasts import holm

MEASURES = (*CRITERIA, "preference")


def rating_table(study: Study) -> pd.DataFrame:
    """A row per reader, case and system. `preference` is 1 for the draft preferred, 0 for the other, 0.5 in a tie."""
    rows = [
        {
            "reader": rating["reader"],
            "case_id": rating["case_id"],
            "position": rating["position"],
            "system": rating[f"{side}_system"],
            "shown_as": side.upper(),
            **{criterion: rating[f"{side}_{criterion}"] for criterion in CRITERIA},
            "preference": {None: None, "tie": 0.5, side: 1.0}.get(rating["preference"], 0.0),
            "comment": rating["comment"] or "",
            "text": rating[f"{side}_text"],
            **{column: rating[column] for column in ("reference", "image_hash", "rated_at")},
            "experiment": study.plan.experiment,
            "protocol": study.plan.protocol,
            "notice": NOTICE,
        }
        for rating in study.unblind()
        for side in SIDES
    ]
    if not rows:
        raise UserError(f"Nobody has rated a case of {study.path} yet, so there is nothing to export.")
    return pd.DataFrame(rows).astype({**dict.fromkeys(CRITERIA, "Int64"), "preference": float})


def summarise(ratings: pd.DataFrame, systems: tuple[str, str]) -> pd.DataFrame:
    summary = pd.DataFrame([_compare(ratings, measure, *systems) for measure in MEASURES])
    tested = summary["p"].dropna()
    summary.loc[tested.index, "p_holm"] = holm(tested.to_numpy())
    return summary


def _compare(ratings: pd.DataFrame, measure: str, first: str, second: str) -> dict[str, Any]:
    grades = ratings.pivot(index=["case_id", "reader"], columns="system", values=measure).astype(float)
    pairs = grades.dropna()
    # Readers of one case are not independent evidence, so each case counts once, with its readers' mean.
    differences = (pairs[first] - pairs[second]).groupby("case_id").mean().to_numpy()
    means = pairs.groupby("case_id").mean().mean()
    widest = 1 if measure == "preference" else BEST - WORST
    low, high = np.clip(mean_interval(differences), -widest, widest)
    # A preference is one answer, though it fills two rows.
    rated = [first] if measure == "preference" else [first, second]
    by_reader = pd.concat([grades[system].unstack("reader") for system in rated])
    return {
        "measure": measure,
        "first": first,
        "second": second,
        "first_mean": means[first],
        "second_mean": means[second],
        "difference": means[first] - means[second],
        "ci_low": low,
        "ci_high": high,
        "p": signed_rank_p(differences) if len(differences) else np.nan,
        "p_holm": np.nan,
        "cases": len(differences),
        "readers": pairs.index.get_level_values("reader").nunique(),
        "pairs": len(pairs),
        "unpaired": int((grades.count(axis=1) == 1).sum()),
        "alpha": ordinal_alpha(by_reader),
        "exact_agreement": exact_agreement(by_reader),
    }


def write_table(table: pd.DataFrame, path: Path) -> None:
    try:
        with atomic_write(path, private=True) as temporary:
            # Without the byte order mark, Excel garbles every accent.
            escape_formulas(table).to_csv(temporary, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
