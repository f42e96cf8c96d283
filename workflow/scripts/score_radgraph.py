from likecase.clinical.radgraph import score_pairs
from likecase.config.clinical import Radgraph
from likecase.jobs.environment import clinical_python
from likecase.jobs.job import Job
from likecase.systems import read_systems


def main(job: Job) -> None:
    pairs = [(draft.text, draft.reference) for drafts in read_systems(job.parent("systems")) for draft in drafts]
    score_pairs(pairs, job.setting("radgraph", Radgraph), clinical_python()).to_parquet(job.out / "pairs.parquet")
