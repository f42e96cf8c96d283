import numpy as np
import pandas as pd

from likecase.core.vectors import unit_rows
from likecase.embeddings.gather import gather_embeddings
from likecase.embeddings.store import read_embeddings
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    gather_embeddings(job.parents("shard").values(), job.out)


def apply(job: Job, queries: pd.DataFrame) -> np.ndarray:
    return unit_rows(job.values("shard:0", read_embeddings, queries))
