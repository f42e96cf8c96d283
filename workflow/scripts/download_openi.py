from likecase.artefacts.job import Job
from likecase.cohort.download import download_openi
from likecase.config.datasets import Dataset


def main(job: Job) -> None:
    download_openi(job.setting("dataset", Dataset), job.out)
