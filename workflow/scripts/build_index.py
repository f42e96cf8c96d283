from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.retrieval.index import build_index


def main(job: Job) -> None:
    archive = job.cases()
    build_index(archive, read_embeddings(job.parent("embeddings"), archive["case_id"].tolist()), job.out)
