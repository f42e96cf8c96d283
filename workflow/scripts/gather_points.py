import shutil

from likecase.core.files import read_json, write_json
from likecase.engine.artefacts.record import RECORD
from likecase.engine.jobs.job import Job
from likecase.records.store import ORDER


def main(job: Job) -> None:
    points = {point: job.parent(f"systems:{point}") for point in job.settings["order"]}
    for point, folder in points.items():
        shutil.copytree(folder, job.out / point, ignore=shutil.ignore_patterns(RECORD))
    write_json(job.out / ORDER, [f"{p}/{name}" for p, folder in points.items() for name in read_json(folder / ORDER)])
