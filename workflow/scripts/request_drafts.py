from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from likecase.cohort.store import select_cases
from likecase.config.generators import Decoding
from likecase.config.servers import Connection, ServedModel
from likecase.config.strategies import Strategy
from likecase.core.hashing import digest
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.prompt_inputs import read_evidence
from likecase.generation.drafts import draft_resumably
from likecase.generation.server.request import request_drafts
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    queries = select_cases(job.cases(), **job.settings["cases"])
    write_drafts(job.out / DRAFTS, draft_resumably(queries, lambda left: _batches(job, left, job.scratch), job.scratch))


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    drafts = {draft.case_id: draft for batch in _batches(job, queries, None) for draft in batch}
    return [drafts[case_id] for case_id in queries["case_id"]]


def _batches(job: Job, queries: pd.DataFrame, scratch: Path | None) -> Iterator[list[Draft]]:
    return request_drafts(
        Connection(**job.context["connection"]),
        job.setting("generator", ServedModel),
        read_evidence(job, queries),
        job.setting("strategy", Strategy),
        job.setting("decoding", Decoding),
        batch_size=job.context["batch_size"],
        scratch=scratch,
        first_model=job.results / "runs/servers" / f"{digest([job.settings['entry'], job.settings['generator']])}.json",
    )
