from typing import Any

import numpy as np
import pandas as pd

from likecase.config.datasets import Declared
from likecase.config.scoring import Scale, Scoring
from likecase.core.files import read_json
from likecase.engine.jobs.job import Job
from likecase.grounding.plots import write_confidence_plots
from likecase.plugins.plugin import Plugin
from likecase.records.store import read_systems
from likecase.scoring.metrics.case_metrics import CaseMetric
from likecase.scoring.score import score_systems
from likecase.scoring.tables.files import write_tables


def main(job: Job) -> None:
    declared, own = job.setting("declared", Declared), job.settings.get("functions", {})
    given: dict[str, Any] = {"synthetic": job.settings["synthetic"], "declared": declared}
    given["functions"] = {
        name: CaseMetric.of(Plugin(**own[name]["plugin"]), Scale(**own[name]["scale"])) for name in own
    }
    if folder := job.parent_if_any("chexbert"):
        given["chexbert"] = pd.read_parquet(folder / "labels.parquet")
    for family in "radgraph", "bertscore":
        if folder := job.parent_if_any(family):
            given[family] = pd.read_parquet(folder / "pairs.parquet")
    if folder := job.parent_if_any("cosine"):
        given["vectors"] = dict(zip(read_json(folder / "texts.json"), np.load(folder / "vectors.npy"), strict=True))
    systems = read_systems(job.parent("systems"))
    write_tables(score_systems(systems, job.setting("scoring", Scoring), **given), job.out)
    if systems[0][0].confidence is not None:
        write_confidence_plots(systems, job.out)
