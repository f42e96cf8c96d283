from likecase.artefacts.job import Job
from likecase.baselines.constant import draft_constant
from likecase.baselines.copy import draft_copy
from likecase.baselines.random import draft_random
from likecase.cohort.store import read_cases, select_cases
from likecase.generation.evidence import gather_evidence
from likecase.records import write_drafts
from likecase.records.store import DRAFTS


def main(job: Job) -> None:
    queries = select_cases(read_cases(job.parent("cohort")), **job.settings["cases"])
    evidence = gather_evidence(queries, None, 0, job.parent_if_any("neighbours"))
    if job.settings["baseline"] == "copy":
        drafts = draft_copy(evidence)
    else:
        archive = select_cases(read_cases(job.parent("archive")), job.settings["archive_split"])
        draft = {"constant": draft_constant, "random": draft_random}[job.settings["baseline"]]
        drafts = draft(evidence, archive, job.settings["seed"])
    write_drafts(job.out / DRAFTS, drafts)
