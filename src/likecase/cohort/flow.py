"""The account of a cohort: what was found, left out and kept."""

import logging
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import SPLITS, Candidates
from likecase.cohort.ids import id_key
from likecase.core.spreadsheets import escape_formulas

log = logging.getLogger(__name__)
FLOW, LEFT_OUT = "flow.csv", "left_out.csv"


def flow_table(candidates: Candidates, cases: pd.DataFrame) -> pd.DataFrame:
    """Counts images, but for the kept `cases`, which may be studies."""
    frame, kept = candidates.frame, candidates.kept
    parts = [("found", candidates.source, frame)]
    parts += [("left out", str(reason), rows) for reason, rows in frame.groupby("reason") if reason]
    keys = kept["patient_id"].map(id_key)
    joined = {
        "one patient id spelt in several ways": kept["patient_id"].groupby(keys).transform("nunique") > 1,
        "several patient ids with one image or study": keys.groupby(kept["person"]).transform("nunique") > 1,
        "other images of a study, beside its key image": ~kept.index.to_series().isin(cases.index),
    }
    parts += [("joined", why, kept[which]) for why, which in joined.items() if which.any()]
    if (fallback := kept["fallback"] != "").any():
        parts.append(("fallback", "findings taken from under a title that names the view", kept[fallback]))
    parts += [("kept", split, cases[cases["split"] == split]) for split in SPLITS] + [("kept", "all", cases)]
    rows = [
        (step, what, len(part), *(part[ids][part[ids] != ""].nunique() for ids in ("study_id", "patient_id")))
        for step, what, part in parts
    ]
    rows += [("published", paper, count, None, None) for paper, count in candidates.published.items()]
    table = pd.DataFrame(rows, columns=["step", "what", "cases", "studies", "patients"])
    return table.astype({"studies": "Int64", "patients": "Int64"})


def write_flow(candidates: Candidates, cases: pd.DataFrame, out: Path) -> None:
    flow = flow_table(candidates, cases)
    flow.to_csv(out / FLOW, index=False)
    for row in flow.itertuples():
        log.info("%s, %s: %s", row.step, row.what, f"{row.cases:,}")
    left_out = candidates.frame.loc[candidates.frame["reason"] != "", ["case_id", "reason", "detail"]]
    escape_formulas(left_out.sort_values(["reason", "case_id"])).to_csv(out / LEFT_OUT, index=False)
