from likecase.engine.jobs.job import Job
from likecase.scoring.tables.sweep import write_sweep
from likecase.scoring.tables.sweep_plot import plot_sweep


def main(job: Job) -> None:
    points = [(job.parent(f"scores:{point}"), job.settings["points"][point]) for point in job.settings["order"]]
    plot_sweep(write_sweep(points, job.out), job.out / "sweep.png")
