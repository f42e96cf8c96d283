from likecase.artefacts.job import Job
from likecase.artefacts.publish import publish


def main(job: Job) -> None:
    job.published += publish(job.parent("source"), job.record)
