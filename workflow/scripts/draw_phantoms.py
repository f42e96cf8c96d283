from likecase.cohort.phantoms.chest import draw_chest
from likecase.cohort.phantoms.slides import draw_slides
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    count, seed = job.settings["phantoms"], job.settings["seed"]
    if job.settings["format"] == "arch":
        draw_slides(job.out, count, seed)
    else:
        draw_chest(job.out, count, seed, job.settings.get("follow_ups", 0))
