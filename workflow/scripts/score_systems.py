from typing import Any

import numpy as np
import pandas as pd

from likecase.config.scoring import Scoring
from likecase.files import read_json
from likecase.jobs.job import Job
from likecase.systems import read_systems
from likecase.scoring.score import score_systems
from likecase.scoring.tables import write_tables


def main(job: Job) -> None:
    given: dict[str, Any] = {"synthetic": job.settings["synthetic"]}
    if folder := job.parent_if_any("chexbert"):
        given["chexbert"] = pd.read_parquet(folder / "labels.parquet")
    if folder := job.parent_if_any("radgraph"):
        given["radgraph"] = pd.read_parquet(folder / "pairs.parquet")
    if folder := job.parent_if_any("cosine"):
        given["vectors"] = dict(zip(read_json(folder / "texts.json"), np.load(folder / "vectors.npy"), strict=True))
    write_tables(score_systems(read_systems(job.parent("systems")), job.setting("scoring", Scoring), **given), job.out)
