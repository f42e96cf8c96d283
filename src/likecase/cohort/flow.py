"""The account of a cohort: what was found, left out and kept."""

import logging
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import SPLITS, Candidates
from likecase.cohort.ids import id_key
from likecase.core.spreadsheets import escape_formulas

log = logging.getLogger(__name__)
FLOW, LEFT_OUT = "flow.csv", "left_out.csv"


def flow_table(candidates: Candidates) -> pd.DataFrame:
    frame, kept = candidates.frame, candidates.kept
    parts = [("found", candidates.source, frame)]
    parts += [("left out", str(reason), cases) for reason, cases in frame.groupby("reason") if reason]
    keys = kept["patient_id"].map(id_key)
    joined = {
        "one patient id spelt in several ways": kept["patient_id"].groupby(keys).transform("nunique") > 1,
        "several patient ids with one image or study": keys.groupby(kept["person"]).transform("nunique") > 1,
    }
    parts += [("joined", why, kept[which]) for why, which in joined.items() if which.any()]
    if (fallback := kept["fallback"] != "").any():
        parts.append(("fallback", "findings taken from under a title that names the view", kept[fallback]))
    parts += [("kept", split, kept[kept["split"] == split]) for split in SPLITS] + [("kept", "all", kept)]
    rows = [
        (step, what, len(cases), *(cases[ids][cases[ids] != ""].nunique() for ids in ("study_id", "patient_id")))
        for step, what, cases in parts
    ]
    rows += [("published", paper, count, None, None) for paper, count in candidates.published.items()]
    table = pd.DataFrame(rows, columns=["step", "what", "cases", "studies", "patients"])
    return table.astype({"studies": "Int64", "patients": "Int64"})


def write_flow(candidates: Candidates, out: Path) -> None:
    flow = flow_table(candidates)
    flow.to_csv(out / FLOW, index=False)
    for row in flow.itertuples():
        log.info("%s, %s: %s", row.step, row.what, f"{row.cases:,}")
    left_out = candidates.frame.loc[candidates.frame["reason"] != "", ["case_id", "reason", "detail"]]
    escape_formulas(left_out.sort_values(["reason", "case_id"])).to_csv(out / LEFT_OUT, index=False)
