from likecase.config.base import Weights
from likecase.engine.jobs.job import Job
from likecase.records.store import read_systems
from likecase.scoring.metrics.bertscore import bertscore_pairs


def main(job: Job) -> None:
    pairs = [(draft.text, draft.reference) for drafts in read_systems(job.parent("systems")) for draft in drafts]
    scores = bertscore_pairs(pairs, job.setting("bertscore_model", Weights), job.settings["layer"])
    scores.to_parquet(job.out / "pairs.parquet")
