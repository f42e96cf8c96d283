from likecase.artefacts.job import Job
from likecase.records import read_drafts, write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    drafts = [draft for shard in job.parents("shard").values() for draft in read_drafts(shard / DRAFTS)]
    write_drafts(job.out / DRAFTS, sorted(drafts, key=lambda draft: draft.case_id))
