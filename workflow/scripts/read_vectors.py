from pathlib import Path

import numpy as np
import pandas as pd

from likecase.core.errors import UserError
from likecase.embeddings.saved import read_vectors
from likecase.embeddings.store import write_embeddings
from likecase.engine.jobs.job import Job
from likecase.engine.planning.sources import digest_vectors


def main(job: Job) -> None:
    cases, path = job.cases(), Path(job.context["path"]).expanduser()
    rows = read_vectors(path, cases, job.shard, job.cases("archive"))
    if digest_vectors(job.context["path"]) != job.settings["content"]:
        raise UserError(f"{path} has changed since the run looked at it. Run the same command again.")
    write_embeddings(job.out, cases["case_id"].tolist()[job.shard], rows)


def apply(job: Job, queries: pd.DataFrame) -> np.ndarray:
    raise UserError(
        "This experiment's vectors were read from files, so it cannot embed a new image. List the new cases in a "
        "data set with this one as its `archive`, or use an encoder of kind `python`."
    )
