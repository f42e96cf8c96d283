from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.findings.chest import check_chest_references


def main(job: Job) -> None:
    check_chest_references(read_cases(job.parent("cohort"))["text"])
