"""A small user's project on tiny models, and two ways to run the workflow in it."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import yaml

from likecase.artefacts.launch import launch
from likecase.artefacts.record import read_record
from likecase.artefacts.spec import artefact_folders
from likecase.config.load import merge
from likecase.planning.run import Run
from tests.support.trees import table_rows, write_table

LIKECASE = [sys.executable, "-m", "likecase"]
QUICK_TRAINING = {
    "alignment": {"batch_size": 4},
    "finetuning": {"epochs": 1, "batch_size": 4, "lora_rank": 2},
    "decoding": {"max_new_tokens": 4},
    "resamples": 200,
}


def clinic_rows():
    """Forty patients with two images each."""
    splits = ["train", "train", "val", "test"]
    return [row | {"split": splits[int(row["patient_id"]) % 4]} for row in table_rows(40, each=2)]


def write_project(folder, **experiment):
    """Returns its config, which is also written to config.yaml."""
    from tests.support.tiny_encoders import tiny_paired
    from tests.support.tiny_generators import tiny_composed

    write_table(folder / "clinic", clinic_rows())
    config = {
        "datasets": {"clinic": {"format": "table", "path": "clinic/cases.csv"}},
        "encoders": {"tiny": tiny_paired(folder / "models/encoder")},
        "generators": {"small": tiny_composed(folder / "models/generator")},
        "experiments": {
            "mine": QUICK_TRAINING
            | {
                "dataset": "clinic",
                "encoder": "tiny",
                "concepts": {"vocabulary_size": 4},
                "generators": ["small"],
                "regimes": ["zero-shot", "sft"],
                "strategies": ["image-only", "cemrag"],
                "limit": {"train": 8, "val": 2},
            }
            | experiment
        },
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return config


def changed(config, **experiment):
    return merge(config, {"experiments": {"mine": experiment}})


@contextlib.contextmanager
def planned(folder, config, targets=("all",), forced=()):
    """A run whose cohorts are built, so that its plan is exact. Yields it and the rules that this took."""
    with contextlib.chdir(folder), mock.patch.dict(os.environ):
        run = Run(config, targets, forced)
        lock = run.start()
        try:
            built = _launch(run, [s for s in run.pending if s.rule in ("draw_phantoms", "build_cohort")])
            run.settle()
            yield run, built
        finally:
            lock.release()


def run_here(folder, config, targets=("all",), forced=()):
    """The real planner, launcher and scripts in this process, which imports torch once. Returns the rules that ran."""
    with planned(folder, config, targets, forced) as (run, built):
        return built + _launch(run, run.pending)


def _launch(run, specs):
    for spec in specs:
        launch(run.plan, spec.folder, threads=1)
    return [spec.rule for spec in specs]


def likecase(folder, *words, check=True, command=LIKECASE):
    done = subprocess.run([*command, *map(str, words)], cwd=folder, capture_output=True, text=True)
    done.said = done.stdout + done.stderr
    assert (done.returncode == 0) == check, done.said
    return done


def records(folder, rule=None):
    results = Path(folder, "results")
    found = [read_record(results / name) for name in artefact_folders(results)]
    return [record for record in found if record and rule in (None, record.rule)]


def write_light_project(folder):
    """One that loads no model."""
    write_table(folder / "clinic", clinic_rows())
    experiment = {"dataset": "clinic", "baselines": ["constant"], "generators": [], "grounding": None, "resamples": 200}
    datasets = {"clinic": {"format": "table", "path": "clinic/cases.csv"}}
    config = {"datasets": datasets, "experiments": {"mine": experiment}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return config
