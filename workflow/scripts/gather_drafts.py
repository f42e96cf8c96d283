from typing import TYPE_CHECKING

from likecase.engine.jobs.job import Job
from likecase.records import Draft, read_drafts, write_drafts
from likecase.records.store import DRAFTS, drafts_of

if TYPE_CHECKING:
    import pandas as pd


def main(job: Job) -> None:
    drafts = [draft for shard in job.parents("shard").values() for draft in read_drafts(shard / DRAFTS)]
    write_drafts(job.out / DRAFTS, sorted(drafts, key=lambda draft: draft.case_id))


def apply(job: Job, queries: "pd.DataFrame") -> list[Draft]:
    return job.values("shard:0", drafts_of, queries)
