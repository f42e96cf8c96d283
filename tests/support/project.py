"""A small user's project on tiny models, and two ways to run the workflow in it."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import yaml

from likecase.config.load import merge, resolve
from likecase.engine.artefacts.code import Code
from likecase.engine.artefacts.locks import take_results
from likecase.engine.artefacts.record import RESULTS, all_records
from likecase.engine.jobs.launch import launch
from likecase.engine.planning.run import Run
from likecase.engine.snakemake.driver import load_stages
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
                "concepts": {"vocabulary_size": 4, "lambda": 0.05},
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


stages = load_stages


@contextlib.contextmanager
def planned(folder, config, targets=("all",), forced=()):
    """A run that has made what its plan waits for. Yields it, the rules that this took, and the jobs that are left."""
    with contextlib.chdir(folder), mock.patch.dict(os.environ):
        lock, made = take_results(RESULTS), []
        try:
            run = Run(stages(), resolve(config), real=True, forced=forced)
            while True:
                run.admit(run.jobs_of(targets))
                run.withdraw_outdated(list(targets))
                run.admit(run.jobs_of(targets))
                needed = run.planner.ancestry(run.jobs_of(targets))
                first = {job for waiting in needed for job in run.planner.waiting.get(waiting, [])}
                if not first:
                    break
                made += _launch(run, run.planner.ancestry(first))
                run.replan()
            yield run, made, [run.planner.plan.jobs[job] for job in needed if job in run.planner.pending]
        finally:
            lock.release()


@contextlib.contextmanager
def dry(folder, config):
    with contextlib.chdir(folder):
        yield Run(stages(), resolve(config), real=False)


def edited_code(edit):
    """Plans as if `edit` had changed the source files. Jobs still run the code as it is."""
    code = Code()
    before = dict(code.files)
    edit(code.files)
    assert code.files != before
    return mock.patch("likecase.engine.planning.run.Code", lambda: code)


def swap(file, old, new):
    return lambda files: files.update({file: files[file].replace(old.encode(), new.encode())})


def idle(file, function):
    """An edit that is code, but changes no result."""
    return swap(file, f"\ndef {function}(", f"\n@(lambda function: function)\ndef {function}(")


def install_version(site, library, version):
    """With `site` first on the module path, the library seems to have that version."""
    (site / f"{library}-{version}.dist-info").mkdir(parents=True)
    (site / f"{library}-{version}.dist-info/METADATA").write_text(f"Name: {library}\nVersion: {version}\n")


def run_here(folder, config, targets=("all",), forced=()):
    """The real planner, launcher and scripts in this process, which imports torch once. Returns the rules that ran."""
    with planned(folder, config, targets, forced) as (run, made, left):
        return made + _launch(run, [job.folder for job in left])


def _launch(run, folders):
    pending = [folder for folder in folders if folder in run.planner.pending]
    for folder in pending:
        launch(run.planner.plan, folder, threads=1)
    return [run.planner.plan.jobs[folder].rule for folder in pending]


def likecase(folder, *words, check=True, command=LIKECASE):
    done = subprocess.run([*command, *map(str, words)], cwd=folder, capture_output=True, text=True)
    done.said = done.stdout + done.stderr
    assert (done.returncode == 0) == check, done.said
    return done


def records(folder, rule=None):
    return [record for record in all_records(Path(folder, "results")).values() if rule in (None, record.rule)]


def outcome(folder):
    """The table, and every number behind it that holds no path."""
    numbers = {
        (record.rule, record.name, name): file.sha256
        for record in records(folder)
        for name, file in record.files.items()
        if name.endswith((".h5", ".safetensors", ".faiss", "neighbours.parquet"))
    }
    return (folder / "results/metrics/mine.csv").read_text(), numbers


def write_light_project(folder):
    """One that loads no model."""
    write_table(folder / "clinic", clinic_rows())
    experiment = {"dataset": "clinic", "baselines": ["constant"], "generators": [], "grounding": None, "resamples": 200}
    datasets = {"clinic": {"format": "table", "path": "clinic/cases.csv"}}
    config = {"datasets": datasets, "experiments": {"mine": experiment}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return config
