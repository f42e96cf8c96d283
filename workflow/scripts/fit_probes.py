from likecase.config.datasets import Declared
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.retrieval.ranking import index_by_findings


def main(job: Job) -> None:
    cases = job.cases()
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"])
    job.notes["ranked_by"] = index_by_findings(cases, embeddings, job.out, job.setting("declared", Declared))
