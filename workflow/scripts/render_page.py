from pathlib import Path

from likecase.artefacts.job import Job
from likecase.artefacts.record import ancestry
from likecase.cohort.store import read_cases
from likecase.findings.chest import are_chest_reports
from likecase.heatmaps.store import read_heatmaps
from likecase.pages.experiment import Results, write_experiment_page
from likecase.records.store import read_systems

TRAININGS = {"adapt_encoder": "encoder", "align_projector": "projector", "finetune_generator": "fine-tuning"}


def main(job: Job) -> None:
    cohorts, systems = job.parents("cohort"), read_systems(job.parent("systems"))
    results = Results(
        name=job.settings["name"],
        systems=systems,
        scores=job.parent("scores"),
        flows={name: folder / "flow.csv" for name, folder in cohorts.items()},
        images=read_cases(cohorts[job.settings["archive"]]).set_index("case_id")["image"].to_dict(),
        synthetic=job.settings["synthetic"],
        chest=are_chest_reports(draft.reference for draft in systems[0]),
        heatmaps=[read_heatmaps(folder) for folder in job.parents("heatmaps").values()],
        plots=_trainings(job) | job.parents("plots"),
    )
    write_experiment_page(results, job.out, job.threads)


def _trainings(job: Job) -> dict[str, Path]:
    """The checkpoints behind the systems, each of which holds its loss plot."""
    behind = ancestry(job.results, job.record.parents["systems"].folder)
    return {f"{TRAININGS[r.rule]}, {r.name}": job.results / r.folder for r in behind if r.rule in TRAININGS}
