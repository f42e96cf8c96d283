from likecase.config.datasets import Declared
from likecase.engine.jobs.job import Job
from likecase.findings.chest import check_chest_references


def main(job: Job) -> None:
    check_chest_references(job.texts(), job.setting("declared", Declared))
