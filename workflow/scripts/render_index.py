from likecase.jobs.job import Job
from likecase.jobs.spec import RESULTS
from likecase.pages.index import write_index


def main(job: Job) -> None:
    earlier = [RESULTS / "pages" / name for name in job.settings["earlier"]]
    write_index([*job.parents("page").values(), *earlier], job.out)
