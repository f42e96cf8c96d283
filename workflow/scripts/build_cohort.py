from pathlib import Path

from likecase.artefacts.job import Job
from likecase.cohort.build import build_cohort
from likecase.cohort.store import read_cases
from likecase.config.datasets import Dataset
from likecase.core.hashing import digest

IDENTITY = ["case_id", "image_hash", "patient_id", "study_id", "group_id", "split", "text"]


def main(job: Job) -> None:
    root, memo, unpacked = (Path(job.context[key]) for key in ("root", "memo", "unpacked"))
    build_cohort(job.setting("dataset", Dataset), root, job.out, memo=memo, cache=unpacked, workers=job.threads)
    cases = read_cases(job.out)[IDENTITY]
    parts = {"images": cases[IDENTITY[:2]], "train": cases[cases["split"] == "train"], "cases": cases}
    job.notes["digests"] = {name: digest(part.to_numpy().tolist()) for name, part in parts.items()}
    job.notes["splits"] = sorted(set(cases["split"]))
