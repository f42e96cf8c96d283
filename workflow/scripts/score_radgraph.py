from likecase.config.clinical import Radgraph
from likecase.engine.jobs.job import Job
from likecase.records.store import read_systems
from likecase.scoring.clinical.environment import clinical_python
from likecase.scoring.clinical.radgraph import score_pairs


def main(job: Job) -> None:
    pairs = [(draft.text, draft.reference) for drafts in read_systems(job.parent("systems")) for draft in drafts]
    score_pairs(pairs, job.setting("radgraph", Radgraph), clinical_python()).to_parquet(job.out / "pairs.parquet")
