import pandas as pd

from likecase.concepts.affirmed import bigram_reader
from likecase.concepts.predicted import ConceptProbes, fit_concepts
from likecase.concepts.vocabulary import read_vocabulary
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    reports, vocabulary = job.cases("reports"), read_vocabulary(job.parent("vocabulary"))
    bigrams = bigram_reader(job.settings["mentions"])
    fit_concepts(reports, job.values("embeddings", read_embeddings, reports), vocabulary, bigrams, job.out)
    cases = job.cases()
    _probes(job).write(job.out, cases, job.values("embeddings", read_embeddings, cases))


def apply(job: Job, queries: pd.DataFrame, top: int) -> list[list[str]]:
    return job.once(_probes, job).top_concepts(queries, job.values("embeddings", read_embeddings, queries), top)


def _probes(job: Job) -> ConceptProbes:
    return ConceptProbes(job.out, job.cases())
