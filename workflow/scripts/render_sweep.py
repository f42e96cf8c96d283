from likecase.engine.jobs.job import Job
from likecase.pages.sweep import write_sweep_page


def main(job: Job) -> None:
    points = {point: job.parent(f"scores:{point}") for point in job.settings["order"]}
    write_sweep_page(job.settings["name"], job.settings["datasets"], job.parent("sweep"), points, job.out)
