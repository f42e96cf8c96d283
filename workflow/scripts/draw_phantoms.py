from likecase.cohort.phantoms.chest import draw_chest
from likecase.cohort.phantoms.slides import draw_slides
from likecase.engine.jobs.job import Job


def main(job: Job) -> None:
    draw = {"mimic": draw_chest, "arch": draw_slides}[job.settings["format"]]
    draw(job.out, *(job.settings[key] for key in ("phantoms", "seed", "follow_ups") if key in job.settings))
