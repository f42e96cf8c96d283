from likecase.jobs.job import Job
from likecase.jobs.publish import publish


def main(job: Job) -> None:
    job.published += publish(job.parent("source"), job.spec, **job.settings)
