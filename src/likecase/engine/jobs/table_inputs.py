"""Reads what a job of `score_systems` was given. This shapes results, so it is part of those stages' code."""

import numpy as np

from likecase.config.datasets import Declared
from likecase.config.metrics import Metric
from likecase.config.scoring import Scoring
from likecase.engine.jobs.inputs import Inputs
from likecase.records.store import read_systems
from likecase.scoring.cases import align
from likecase.scoring.metrics.scorer import Scorer
from likecase.scoring.score import Table


def read_table(job: Inputs) -> Table:
    numbers: dict[str, list[np.ndarray]] = {}
    for key, folder in sorted(job.parents("numbers").items(), key=lambda item: int(item[0].partition("/")[2])):
        numbers.setdefault(key.partition("/")[0], []).extend(np.load(folder / "numbers.npy"))
    return Table(
        align(read_systems(job.parent("systems"))),
        job.setting("scoring", Scoring),
        job.setting("own", dict[str, Metric]),
        job.setting("scorers", dict[str, Scorer]),
        numbers,
        job.setting("declared", Declared),
    )
