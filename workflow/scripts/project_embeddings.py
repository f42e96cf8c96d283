import numpy as np
import pandas as pd

from likecase.core.vectors import unit_rows
from likecase.embeddings.store import read_embeddings, write_embeddings
from likecase.encoders.heads import project_embeddings
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    cases = job.cases()
    write_embeddings(job.out, cases["case_id"].tolist(), _projected(job, cases))


def apply(job: Job, queries: pd.DataFrame) -> np.ndarray:
    return unit_rows(_projected(job, queries))


def _projected(job: Job, cases: pd.DataFrame) -> np.ndarray:
    return project_embeddings(job.values("embeddings", read_embeddings, cases), job.parent("trained"))
