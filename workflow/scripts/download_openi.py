from likecase.cohort.download import download_openi
from likecase.config.datasets import Dataset
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    download_openi(job.setting("dataset", Dataset), job.out)
