from pathlib import Path

import pandas as pd

from likecase.baselines.imported import import_drafts, refuse_other_splits
from likecase.cohort.store import select_cases
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from likecase.engine.jobs.job import Job
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS
from likecase.scoring.predictions import read_texts


def main(job: Job) -> None:
    file, cases = job.settings["file"], job.cases()
    texts = read_texts(path := Path(file).expanduser(), **job.settings["layout"])
    if hash_file(path) != job.settings["content"]:
        raise UserError(f"{file} has changed since the run looked at it. Run the same command again.")
    queries = select_cases(cases, **job.settings["cases"])
    if job.settings.get("only_scored"):
        refuse_other_splits(texts, cases, job.settings["cases"]["split"], file)
    write_drafts(job.out / DRAFTS, import_drafts(queries, texts, cases["case_id"], file))


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    raise UserError(f"This system's drafts were read from {job.settings['file']}. Choose another with --system.")
