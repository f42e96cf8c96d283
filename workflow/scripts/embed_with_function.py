from collections.abc import Iterator

import numpy as np
import pandas as pd

from likecase.core.vectors import unit_rows
from likecase.embeddings.checks import usable_rows
from likecase.embeddings.function import embed_batches
from likecase.embeddings.store import write_embeddings
from likecase.engine.jobs.job import Job
from likecase.models.feature_cache import FeatureCache
from likecase.plugins.plugin import Plugin
from likecase.plugins.resume import Resumed


def main(job: Job) -> None:
    cases, resumed = job.cases().iloc[job.shard], Resumed(job.scratch)
    done = FeatureCache(resumed.folder)
    left = cases[cases["image_hash"].isin(done.missing(cases["image_hash"]))].drop_duplicates("image_hash")
    for batch, rows in resumed.noting(_batches(job, left)):
        done.put(batch["image_hash"].tolist(), rows)
    rows = _checked(job, cases, [done.get([image])[0] for image in cases["image_hash"]])
    write_embeddings(job.out, cases["case_id"].tolist(), rows)


def apply(job: Job, queries: pd.DataFrame) -> np.ndarray:
    return unit_rows(np.concatenate([rows for _, rows in _batches(job, queries)]))


def _batches(job: Job, cases: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    for batch, rows in embed_batches(
        job.once(job.setting, "encoder", Plugin), cases, job.context["batch_size"], job.threads
    ):
        yield batch, _checked(job, batch, list(rows))


def _checked(job: Job, cases: pd.DataFrame, rows: list[np.ndarray]) -> np.ndarray:
    source = f"`{job.settings['encoder']['function']}`"
    return usable_rows(cases["case_id"].tolist(), rows, source, "Mend the function, and run again.")
