from collections.abc import Iterator

import pandas as pd

from likecase.cohort.store import blank_evidence, select_cases
from likecase.core.errors import UserError
from likecase.drafting.controls import ControlReplay, blank, shuffled
from likecase.engine.artefacts.record import Record
from likecase.engine.jobs.job import Job
from likecase.generation.drafts import draft_resumably
from likecase.plugins.resume import Resumed
from likecase.records import Draft, write_drafts
from likecase.records.store import DRAFTS

CASES_AT_ONCE = 512


def main(job: Job) -> None:
    def reconnect(record: Record) -> None:
        """A new address reruns nothing, so the system's own record may hold an old one."""
        if "connection" in record.context:
            record.context["connection"] = job.context["connection"]

    def batches(left: pd.DataFrame) -> Iterator[list[Draft]]:
        for start in range(0, len(left), CASES_AT_ONCE):
            yield system.apply(left.iloc[start : start + CASES_AT_ONCE].reset_index(drop=True))

    cases, resumed = select_cases(job.cases(), **job.settings["cases"]), Resumed(job.scratch)
    shown = (
        shuffled(cases, job.settings["seed"]) if job.settings["control"] == "shuffled" else blank(cases, job.scratch)
    )
    system = ControlReplay.at(job.results, job.record.parents["system"].folder, reconnect)
    drafts = draft_resumably(shown, lambda left: resumed.noting(batches(left)), resumed.folder)
    # Each draft is still that of its own case, on the page and in the review. No control's sentences are checked.
    own = (
        case.model_dump(include={"image_hash", "other_hashes"}) | {"support": None} for case in blank_evidence(cases)
    )
    write_drafts(job.out / DRAFTS, [draft.model_copy(update=hashes) for draft, hashes in zip(drafts, own, strict=True)])
    shown.filter(["case_id", "shown"]).to_parquet(job.out / "shown.parquet", index=False)


def apply(job: Job, queries: pd.DataFrame) -> list[Draft]:
    raise UserError("This row is a control, which is not shown a case's own image. Choose another with --system.")
