"""Published drafts over phantoms, and the review server as a process of its own."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
from PIL.PngImagePlugin import PngInfo

from likecase.cohort.phantoms.films import Anatomy, draw_lateral
from likecase.core.hashing import hash_file
from likecase.records import Draft
from likecase.records.store import write_systems
from likecase.review.locate import Request, start_study
from likecase.review.protocol import CRITERIA

SYSTEMS = ("smolvlm/zero-shot/cemrag", "copy@hidden")
START = ["--experiment", "trial", "--systems", *SYSTEMS]
DIAGNOSIS = "sarcoidosis"
GRADES = [f"{side}_{criterion}" for side in "ab" for criterion in CRITERIA]


def publish(folder, count=6, per_group=1, texts=("Clear lungs, film {}.", "A large heart, film {}.")):
    """Each image carries the diagnosis in its name and its metadata, as real ones can."""
    rng = np.random.default_rng(0)
    tags = PngInfo()
    tags.add_text("Description", DIAGNOSIS)
    cases = []
    for number in range(count):
        image = folder / f"{DIAGNOSIS}-{number}.png"
        draw_lateral(Anatomy.random(rng), rng).save(image, pnginfo=tags, icc_profile=DIAGNOSIS.encode())
        cases.append(
            {
                "case_id": f"accession{number}",
                "group_id": f"patient{number // per_group}",
                "image": str(image),
                "image_hash": hash_file(image),
                "reference": f"Known {DIAGNOSIS}.",
            }
        )
    systems = [
        [Draft(**case, text=text.format(n), system=name, protocol="exclude-patient") for n, case in enumerate(cases)]
        for name, text in zip(SYSTEMS, texts, strict=True)
    ]
    write_systems(folder / "results/generations/trial", systems)
    return systems


def new_study(folder, **options):
    publish(folder, **options)
    return start_study(folder / "reviews/study.sqlite", Request("trial", SYSTEMS), folder / "results")


@contextmanager
def server(folder, *options):
    """Yields the process and its link. Its output goes to `folder/server.log`."""
    log = folder / "server.log"
    with log.open("w") as output:
        log.chmod(0o644)
        command = [sys.executable, "-m", "likecase", "review", *options]
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 90
        while not (link := re.search(r"(http://\S+)\n", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield process, link[1]
    finally:
        process.kill()
        process.wait()
