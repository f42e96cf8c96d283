from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases, select_cases
from likecase.embeddings.store import read_embeddings
from likecase.grounding.grounder import Grounder
from likecase.records import write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    queries = select_cases(read_cases(job.parent("cohort")), **job.settings["cases"])
    embeddings = read_embeddings(job.parent("embeddings"), queries["case_id"])
    drafts = Grounder(job.parent("grounding")).consensus(queries, embeddings, **job.settings["retrieval"])
    write_drafts(job.out / DRAFTS, drafts)
