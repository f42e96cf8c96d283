from likecase.config.datasets import Declared
from likecase.engine.jobs.job import Job
from likecase.scoring.metrics.needs import check_needs


def main(job: Job) -> None:
    check_needs(job.settings["needs"], job.texts(), job.setting("declared", Declared))
