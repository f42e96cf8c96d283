import pandas as pd

from likecase.cohort.store import select_cases
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.plugins.plugin import Plugin
from likecase.probes.findings import require_probes
from likecase.records import Neighbour
from likecase.retrieval.ranking import open_index
from likecase.retrieval.rerank import Reranker
from likecase.retrieval.store import write_neighbours


def main(job: Job) -> None:
    if job.settings["search"] == "findings":
        require_probes(job.parent("probes"))
    queries = select_cases(job.cases(), **job.settings["cases"])
    write_neighbours(job.out, queries["case_id"].tolist(), apply(job, queries))


def apply(job: Job, queries: pd.DataFrame) -> list[list[Neighbour]]:
    reranker: Reranker = job.once(_reranker, job)
    embeddings = job.values("embeddings", read_embeddings, queries)
    return reranker.search(queries, embeddings, job.fields(queries), **job.settings["retrieval"])


def _reranker(job: Job) -> Reranker:
    index = open_index(job.parent_if_any("probes") or job.parent("index"))
    if job.parent_if_any("images"):
        # An index outlives a move of the data, and so do the paths in it.
        index.archive["image"] = index.archive["case_id"].map(job.cases("images").set_index("case_id")["image"])
    embeddings = read_embeddings(job.parent("archive"), index.archive["case_id"])
    return Reranker(index, embeddings, job.setting("retriever", Plugin), job.settings["pool"])
