from likecase.cohort.parts import part_digests
from likecase.cohort.store import select_cases
from likecase.cohort.withhold import withhold_scored
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    left = withhold_scored(job.parent("archive"), select_cases(job.cases("scored"), job.settings["queries"]), job.out)
    job.notes |= {"digests": part_digests(left), "splits": sorted(set(left["split"]))}
