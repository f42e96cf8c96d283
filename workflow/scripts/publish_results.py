from likecase.engine.artefacts.publish import publish
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    job.published += publish(job.parent("source"), job.record)
