from likecase.concepts.affirmed import affirmed_vocabulary
from likecase.concepts.vocabulary import write_vocabulary
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    write_vocabulary(job.out, affirmed_vocabulary(job.texts(), job.settings["concepts"]["vocabulary_size"]))
