import pandas as pd

from likecase.baselines.constant import draft_constant
from likecase.baselines.copy import draft_copy
from likecase.baselines.copy_prior import draft_copy_prior
from likecase.baselines.random import draft_random
from likecase.cohort.store import select_cases
from likecase.engine.jobs.job import Job
from likecase.generation.evidence import gather_evidence
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS
from likecase.retrieval.store import neighbours_of


def main(job: Job) -> None:
    write_drafts(job.out / DRAFTS, apply(job, select_cases(job.cases(), **job.settings["cases"])))


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    if job.settings["baseline"] == "copy":
        return draft_copy(gather_evidence(queries, None, job.values("neighbours", neighbours_of, queries)))
    archive = select_cases(job.once(job.cases, "archive"), job.settings["archive_split"])
    draft = draft_random if job.settings["baseline"] == "random" else draft_constant
    drafts = draft(queries, archive, job.settings["seed"])
    return draft_copy_prior(drafts, job.fields(queries)) if job.settings["baseline"] == "copy-prior" else drafts
