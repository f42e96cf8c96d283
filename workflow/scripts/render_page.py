from likecase.artefacts.job import Job
from likecase.cohort.store import read_cases
from likecase.heatmaps.store import read_heatmaps
from likecase.pages.experiment import Results, write_experiment_page
from likecase.records.store import read_systems


def main(job: Job) -> None:
    cohorts = job.parents("cohort")
    results = Results(
        name=job.settings["name"],
        systems=read_systems(job.parent("systems")),
        scores=job.parent("scores"),
        flows={name: folder / "flow.csv" for name, folder in cohorts.items()},
        images=read_cases(cohorts[job.settings["archive"]]).set_index("case_id")["image"].to_dict(),
        synthetic=job.settings["synthetic"],
        chest=job.settings["chest"],
        heatmaps=[read_heatmaps(folder) for folder in job.parents("heatmaps").values()],
        plots=job.parents("plots"),
    )
    write_experiment_page(results, job.out, job.threads)
