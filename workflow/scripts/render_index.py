from likecase.engine.jobs.job import Job
from likecase.pages.index import write_index


def main(job: Job) -> None:
    earlier = [job.results / "pages" / name for name in job.settings["earlier"]]
    write_index([*job.parents("page").values(), *earlier], job.out)
