"""Measures the `findings` labeler on IU X-ray against the CheXpert labeler and the indexers' MeSH codes.

Usage: LIKECASE_TEST_DATA=FOLDER python benchmarks/labeler.py [--part development]
"""

import argparse
import os
import sys
import time
from pathlib import Path

import pandas as pd
from iu_mesh import NOT_INDEXED, mesh_labels
from sklearn.metrics import f1_score

from likecase.findings.labeler import present
from likecase.findings.mentions import sentence_mentions
from likecase.findings.observations import OBSERVATIONS

NAMES = list(OBSERVATIONS[:-1])


def read_part(data: Path, part: str) -> pd.DataFrame:
    reports = pd.read_csv(data / "iu/indiana_reports.csv").dropna(subset="findings")
    studies = reports.merge(pd.read_csv(data / "reference/iu_chexpert_labels.csv"), on="uid")
    development = studies[studies.uid % 4 == 1]
    if part == "development":
        return development
    held_out = studies[(studies.uid % 4 == 3) & ~studies.findings.isin(development.findings)]
    return held_out.drop_duplicates("findings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["development", "held-out"], default="held-out")
    part = parser.parse_args().part
    if not os.environ.get("LIKECASE_TEST_DATA"):
        sys.exit("Set LIKECASE_TEST_DATA to the folder of real data that docs/development.md describes.")
    studies = read_part(Path(os.environ["LIKECASE_TEST_DATA"]), part)

    sentence_mentions.cache_clear()
    started = time.process_time()
    ours = present(studies.findings)[:, :-1]
    speed = studies.findings.nunique() / (time.process_time() - started)

    chexpert = studies[NAMES].isin([1, -1]).to_numpy()
    indexed = (studies.MeSH != NOT_INDEXED).to_numpy()
    mesh = mesh_labels(studies.MeSH[indexed])
    pairs = {
        "findings vs CheXpert": (chexpert, ours),
        "findings vs MeSH": (mesh, ours[indexed]),
        "CheXpert vs MeSH": (mesh, chexpert[indexed]),
    }
    table = pd.DataFrame(
        {
            name: [f1_score(*pair, average=average, zero_division=0) for average in ("micro", "macro")]
            + list(f1_score(*pair, average=None, zero_division=0))
            for name, pair in pairs.items()
        },
        index=["micro-F1", "macro-F1", *NAMES],
    )
    table["CheXpert positives"] = [chexpert.sum(), chexpert.sum(), *chexpert.sum(axis=0)]
    print(f"{part}: {len(studies)} reports, {indexed.sum()} of them indexed; {speed:,.0f} distinct reports a second")
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
