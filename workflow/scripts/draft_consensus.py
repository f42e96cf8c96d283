import pandas as pd

from likecase.cohort.store import select_cases
from likecase.consensus.drafter import ConsensusDrafter
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job
from likecase.grounding.grounder import cite_sources
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    write_drafts(job.out / DRAFTS, apply(job, select_cases(job.cases(), **job.settings["cases"])))


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    drafter: ConsensusDrafter = job.once(ConsensusDrafter, job.parent("grounding"))
    drafts = drafter.draft(queries, job.values("embeddings", read_embeddings, queries), **job.settings["retrieval"])
    return cite_sources(drafts, drafter.fitted)
