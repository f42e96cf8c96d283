import pandas as pd

from likecase.cohort.store import select_cases
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.probes.findings import require_probes
from likecase.records import Neighbour
from likecase.retrieval.ranking import open_index
from likecase.retrieval.store import write_neighbours


def main(job: Job) -> None:
    if job.settings["rank"] == "findings":
        require_probes(job.parent("index"))
    queries = select_cases(job.cases(), **job.settings["cases"])
    write_neighbours(job.out, queries["case_id"].tolist(), apply(job, queries))


def apply(job: Job, queries: pd.DataFrame) -> list[list[Neighbour]]:
    index = job.once(open_index, job.parent("index"))
    return index.search(queries, job.values("embeddings", read_embeddings, queries), **job.settings["retrieval"])
