from collections.abc import Iterator

import pandas as pd

from likecase.cohort.store import select_cases
from likecase.config.strategies import Strategy
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.prompt_inputs import read_evidence
from likecase.generation.drafts import draft_resumably
from likecase.generation.function import call_generator
from likecase.plugins.plugin import Plugin
from likecase.plugins.resume import Resumed
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    queries, resumed = select_cases(job.cases(), **job.settings["cases"]).iloc[job.shard], Resumed(job.scratch)
    drafts = draft_resumably(queries, lambda left: resumed.noting(_batches(job, left)), resumed.folder)
    write_drafts(job.out / DRAFTS, drafts)


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    return [draft for batch in _batches(job, queries) for draft in batch]


def _batches(job: Job, queries: pd.DataFrame) -> Iterator[list[Draft]]:
    cases = job.once(job.cases)
    return call_generator(
        job.once(job.setting, "generator", Plugin),
        read_evidence(job, queries),
        job.setting("strategy", Strategy),
        dict(zip(cases["case_id"], cases["image"], strict=True)) if job.settings["images"] else None,
        job.context["batch_size"],
    )
