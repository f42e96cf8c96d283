from likecase.artefacts.job import Job
from likecase.config.base import Weights
from likecase.records.store import read_systems
from likecase.scoring.bertscore import bertscore_pairs


def main(job: Job) -> None:
    pairs = [(draft.text, draft.reference) for drafts in read_systems(job.parent("systems")) for draft in drafts]
    scores = bertscore_pairs(pairs, job.setting("bertscore_model", Weights), job.settings["layer"])
    scores.to_parquet(job.out / "pairs.parquet")
