"""Checks finished drafts of IU X-ray against the indexers' MeSH codes, and pools their calibration over several runs.

Usage: python benchmarks/grounding.py IU_KAGGLE_FOLDER DRAFTS.jsonl...

Files of the same system, such as those of several split seeds, are averaged.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from iu_mesh import NOT_INDEXED, mesh_labels, read_codes

from likecase.findings.labeler import present
from likecase.grounding.reliability import KEYS, pool_bins, reliability
from likecase.records import Draft, read_drafts


def mesh_f1(drafts: Sequence[Draft], iu: Path) -> float:
    """Micro-F1 over the 13 findings, with the MeSH codes in place of the labels read from the references."""
    codes = read_codes(iu, [draft.case_id for draft in drafts])
    indexed = [draft for draft in drafts if codes[draft.case_id] != NOT_INDEXED]
    stated = present([draft.text for draft in indexed])[:, :-1]
    true = mesh_labels(codes[draft.case_id] for draft in indexed)
    return float(2 * (stated & true).sum() / (stated.sum() + true.sum()))


def main(iu: Path, *files: Path) -> None:
    systems = [read_drafts(file) for file in files]
    scores = pd.DataFrame([(d[0].system, d[0].protocol, mesh_f1(d, iu)) for d in systems], columns=[*KEYS[1:], "f1"])
    print("Micro-F1-13 against MeSH", scores.groupby(KEYS[1:])["f1"].agg(["mean", "std", "size"]).round(3), sep="\n")
    if bins := [reliability(drafts) for drafts in systems if drafts[0].confidence is not None]:
        errors = pool_bins(pd.concat(bins)).groupby(KEYS).agg({"n": "sum", "ece": "first", "ece_by_chance": "first"})
        print("\nCalibration, pooled", errors.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if sys.argv[2:] else sys.exit(__doc__)
