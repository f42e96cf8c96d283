import numpy as np

from likecase.config.datasets import Declared
from likecase.config.metrics import Metric
from likecase.config.scoring import Scoring
from likecase.core.files import read_json
from likecase.engine.jobs.job import Job
from likecase.grounding.plots import write_confidence_plots
from likecase.records.store import LEAKS, Leaks, read_systems
from likecase.scoring.metrics.scorer import Scorer
from likecase.scoring.score import score_systems
from likecase.scoring.tables.files import write_tables
from likecase.scoring.tables.lineage import with_lineage


def main(job: Job) -> None:
    numbers: dict[str, list[np.ndarray]] = {}
    for key, folder in sorted(job.parents("numbers").items(), key=lambda item: int(item[0].partition("/")[2])):
        numbers.setdefault(key.partition("/")[0], []).extend(np.load(folder / "numbers.npy"))
    systems = read_systems(job.parent("systems"))
    scores = score_systems(
        systems,
        job.setting("scoring", Scoring),
        own=job.setting("own", dict[str, Metric]),
        scorers=job.setting("scorers", dict[str, Scorer]),
        numbers=numbers,
        synthetic=job.settings["synthetic"],
        declared=job.setting("declared", Declared),
    )
    leaks = {key: Leaks(**found) for key, found in read_json(job.parent("systems") / LEAKS).items()}
    write_tables(with_lineage(scores, job.settings["about"], leaks, systems), job.out)
    if systems[0][0].confidence is not None:
        write_confidence_plots(systems, job.out)
