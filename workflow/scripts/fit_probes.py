from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.embeddings.store import read_embeddings
from likecase.retrieval.ranking import index_by_findings


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"])
    required = job.settings["retrieval"]["rank"] == "findings"
    job.notes["ranked_by"] = index_by_findings(cases, embeddings, job.out, required=required)
