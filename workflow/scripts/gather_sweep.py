from likecase.artefacts.job import Job
from likecase.scoring.sweep import write_sweep
from likecase.scoring.sweep_plot import plot_sweep


def main(job: Job) -> None:
    points = [(job.parent(f"scores:{point}"), job.settings["points"][point]) for point in job.settings["order"]]
    plot_sweep(write_sweep(points, job.out), job.out / "sweep.png")
