"""Times the MIMIC reader on a made-up tree of the real size.

Usage: python benchmarks/mimic_cohort.py [--scale 0.1]

The tree has MIMIC-CXR-JPG's numbers of rows, views, studies and patients, invented reports and 8 x 8 images. It takes
2 GB in a temporary folder, which is removed afterwards.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from likecase.cohort.build import build_cohort
from likecase.cohort.phantoms.reports import write_report
from likecase.cohort.sources import raw_files, read_candidates
from likecase.config.datasets import Dataset

IMAGES, STUDIES, PATIENTS = 377_110, 227_835, 65_379
VIEWS = {"AP": 147_173, "PA": 96_161, "LATERAL": 82_853, "LL": 35_133, "": 15_790}
SHARE_WITH_FINDINGS = 0.66
OTHER_COLUMNS = {
    "PerformedProcedureStepDescription": "CHEST (PA AND LAT)",
    "Rows": 3056,
    "Columns": 2544,
    "StudyDate": 21000101,
    "StudyTime": 120000.125,
    "ProcedureCodeSequence_CodeMeaning": "CHEST (PA AND LAT)",
    "ViewCodeSequence_CodeMeaning": "postero-anterior",
    "PatientOrientationCodeSequence_CodeMeaning": "Erect",
}


def make_tree(root: Path, scale: float) -> None:
    rng = np.random.default_rng(0)
    images, studies, patients = (round(count * scale) for count in (IMAGES, STUDIES, PATIENTS))
    study = np.arange(images) * studies // images
    patient = study * patients // studies
    table = pd.DataFrame(
        {
            "dicom_id": [rng.bytes(20).hex("-", 4) for _ in range(images)],
            "subject_id": 10_000_000 + patient * (10_000_000 // patients),
            "study_id": 50_000_000 + study,
            "ViewPosition": rng.permutation(np.repeat(list(VIEWS), list(VIEWS.values())))[:images],
        }
    )
    table.assign(**OTHER_COLUMNS).to_csv(root / "mimic-cxr-2.0.0-metadata.csv.gz", index=False)
    split = [{0: "test", 1: "validate"}.get(number % 150, "train") for number in patient.tolist()]
    table.drop(columns="ViewPosition").assign(split=split).to_csv(root / "mimic-cxr-2.0.0-split.csv.gz", index=False)
    history = " HISTORY:  An invented line that brings the report to the length of a real one.\n" * 4
    reports = [history + write_report([], rng, with_findings=n < 1000 * SHARE_WITH_FINDINGS) for n in range(1000)]
    with zipfile.ZipFile(root / "mimic-cxr-reports.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for row in table.itertuples():
            name = f"files/p{row.subject_id // 1_000_000}/p{row.subject_id}/s{row.study_id}"
            if not (root / name).exists():
                (root / name).mkdir(parents=True)
                archive.writestr(f"{name}.txt", reports[rng.integers(len(reports))])
            if row.ViewPosition in ("PA", "AP"):
                Image.frombytes("L", (8, 8), rng.bytes(64)).save(root / name / f"{row.dicom_id}.jpg")


def measure(name: str, job: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU, {peak:.2f} GB")


def apart(function: Callable[..., None], *arguments: object) -> None:
    """A process of its own gives each step its own peak of memory."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the real size")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as folder:
        root, out, dataset = Path(folder, "mimic"), Path(folder, "out"), Dataset(format="mimic")
        root.mkdir()
        out.mkdir()
        apart(make_tree, root, scale)
        apart(measure, "listing raw files", partial(raw_files, dataset, root, out))
        apart(measure, "reading tables and reports", partial(read_candidates, dataset, root, out, 2))
        build = partial(build_cohort, dataset, root, out, memo=out / "hashes.json", cache=out, workers=2)
        apart(measure, "whole cohort, with decoding and hashing", build)
        print((out / "flow.csv").read_text())


if __name__ == "__main__":
    main()
