from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases, select_cases
from likecase.concepts.vocabulary import build_vocabulary, write_vocabulary


def main(job: Job) -> None:
    texts = select_cases(read_cases(job.parent("cohort")), "train")["text"].tolist()
    write_vocabulary(job.out, build_vocabulary(texts, job.settings["concepts"]["vocabulary_size"]))
