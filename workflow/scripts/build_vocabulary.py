from likecase.concepts.vocabulary import build_vocabulary, write_vocabulary
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    write_vocabulary(job.out, build_vocabulary(job.texts(), job.settings["concepts"]["vocabulary_size"]))
