from likecase.config.clinical import Chexbert
from likecase.engine.jobs.job import Job
from likecase.records.store import read_systems
from likecase.scoring.clinical.chexbert import label_texts
from likecase.scoring.clinical.environment import clinical_python


def main(job: Job) -> None:
    texts = [text for drafts in read_systems(job.parent("systems")) for d in drafts for text in (d.text, d.reference)]
    label_texts(texts, job.setting("chexbert", Chexbert), clinical_python()).to_parquet(job.out / "labels.parquet")
