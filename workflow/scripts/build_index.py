from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases, select_cases
from likecase.embeddings.store import read_embeddings
from likecase.retrieval.index import build_index


def main(job: Job) -> None:
    archive = select_cases(read_cases(job.parent("cohort")), job.settings["split"])
    build_index(archive, read_embeddings(job.parent("embeddings"), archive["case_id"].tolist()), job.out)
