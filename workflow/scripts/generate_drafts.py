from collections.abc import Iterator

import pandas as pd

from likecase.cohort.store import select_cases
from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.engine.artefacts.leaks import check_checkpoint
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.prompt_inputs import read_evidence
from likecase.generation.drafts import draft_resumably
from likecase.generation.generate import generate_drafts
from likecase.generation.generator import Generator
from likecase.generation.load import load_generator
from likecase.models.feature_cache import FeatureCache
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    queries = select_cases(job.cases(), **job.settings["cases"]).iloc[job.shard]
    check_checkpoint(job.results, job.record, queries["case_id"].tolist())
    drafts = draft_resumably(queries, lambda left: _batches(job, left, FeatureCache(job.cache)), job.scratch)
    write_drafts(job.out / DRAFTS, drafts)


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    drafts = {draft.case_id: draft for batch in _batches(job, queries, None) for draft in batch}
    return [drafts[case_id] for case_id in queries["case_id"]]


def _batches(job: Job, queries: pd.DataFrame, cache: FeatureCache | None) -> Iterator[list[Draft]]:
    return generate_drafts(
        job.once(_generator, job),
        read_evidence(job, queries),
        job.setting("strategy", Strategy),
        job.setting("decoding", Decoding),
        batch_size=job.context["batch_size"],
        cache=cache,
        workers=job.threads,
    )


def _generator(job: Job) -> Generator:
    return load_generator(job.setting("generator", GeneratorSpec), job.parent_if_any("checkpoint"))
