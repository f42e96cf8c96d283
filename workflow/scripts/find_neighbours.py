from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases, select_cases
from likecase.embeddings.store import read_embeddings
from likecase.retrieval.search import find_neighbours
from likecase.retrieval.store import write_neighbours


def main(job: Job) -> None:
    queries = select_cases(read_cases(job.parent("cohort")), **job.settings["cases"])
    case_ids = queries["case_id"].tolist()
    embeddings = read_embeddings(job.parent("embeddings"), case_ids)
    neighbours = find_neighbours(job.parent("index"), queries, embeddings, **job.settings["retrieval"])
    write_neighbours(job.out, case_ids, neighbours)
