from likecase.cohort.store import read_cases
from likecase.embeddings.store import read_embeddings
from likecase.grounding.ranking import index_by_findings
from likecase.jobs.job import Job


def main(job: Job) -> None:
    cases = read_cases(job.parent("cohort"))
    embeddings = read_embeddings(job.parent("embeddings"), cases["case_id"])
    required = job.settings["retrieval"]["rank"] == "findings"
    job.notes["ranked_by"] = index_by_findings(cases, embeddings, job.out, required=required)
