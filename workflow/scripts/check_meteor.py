from likecase.config.datasets import Declared
from likecase.engine.jobs.job import Job
from likecase.findings.chest import decide_domain
from likecase.scoring.metrics.meteor import check_meteor


def main(job: Job) -> None:
    check_meteor(decide_domain(job.texts(), job.setting("declared", Declared)).language)
