"""What makes a command quick: the libraries that it does without."""

import re
import sys

import pytest

from tests.support.project import call_here, likecase
from tests.support.trees import write_image

SLOW = {"snakemake", "pandas", "scipy", "faiss", "sklearn", "matplotlib", "torch", "transformers"}
ABSENT = "datasets: {c: {format: table, path: absent.csv%s}}\nexperiments: {e: {dataset: c}}"


def call(folder, words, check):
    """What the command said, and the slow libraries that it imported."""
    python = [sys.executable, "-X", "importtime", "-m", "likecase"]
    said = likecase(folder, *words.split(), check=check, command=python).said
    imported = set(re.findall(r"(?m)^import time:.*\| +(\w+)", said))
    assert "typer" in imported
    return said, SLOW & imported


@pytest.mark.parametrize(
    ("words", "message"), [("--help", "Usage"), ("status", "Error: No run"), ("diff e", "no experiment")]
)
def test_help_and_status_wait_for_no_slow_library(tmp_path, words, message):
    (tmp_path / "results").mkdir()
    said, imported = call(tmp_path, words, check=words == "--help")
    assert message in said and not imported


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run -n --cores 2 metrics --configfile key.yaml", "Did you mean `dataset`"),
        ("run --profile slurm --configfile path.yaml", "datasets.c: absent.csv does not exist"),
        ("run metric", "There is no target"),
        ("doctor --configfile key.yaml", "Did you mean `dataset`"),
        ("trace other copy", "There is no experiment"),
        ("draft absent.png --experiment e", "absent.png does not exist"),
        ("draft film.png --experiment e --page film.png/case.html", "Cannot write into film.png"),
        ("draft film.png --experiment other", "There is no experiment"),
    ],
)
def test_a_mistake_is_named(tmp_path, words, message):
    (tmp_path / "results").mkdir()
    (tmp_path / "key.yaml").write_text("experiments: {e: {datset: c}}")
    (tmp_path / "path.yaml").write_text(ABSENT % "")
    write_image(tmp_path / "film.png")
    assert message in call_here(tmp_path, *words.split(), check=False).said.rpartition("Error: ")[2]


def test_an_unreadable_image_is_refused_before_any_model_is_loaded(project):
    said, imported = call(project[0], "draft clinic/cases.csv --experiment mine", check=False)
    assert "Cannot draft for clinic/cases.csv" in said and imported <= {"pandas", "scipy", "faiss"}


def test_fetching_does_without_the_data(tmp_path):
    (tmp_path / "config.yaml").write_text(ABSENT % "")
    assert "fetch_model" in call_here(tmp_path, "run", "fetch", "-n").said


def test_a_job_tells_idle_threads_to_sleep_before_their_libraries_load(monkeypatch):
    names = ["GOMP_SPINCOUNT", "OPENBLAS_THREAD_TIMEOUT"]
    for name in names:
        monkeypatch.delenv(name, raising=False)
    program = "import os, sys, likecase.engine.jobs.launch as m; m.set_environment(); print(*os.environ, *sys.modules)"
    said = likecase(".", command=[sys.executable, "-c", program]).stdout.split()
    assert [name for name in [*names, "numpy", "torch"] if name in said] == names


def test_checking_a_draft_imports_nothing_that_only_fits_or_draws():
    modules = "likecase.drafting.drafter, likecase.drafting.queries, likecase.grounding.grounder"
    program = f"import sys, {modules}; print(*sys.modules)"
    imported = likecase(".", command=[sys.executable, "-c", program]).stdout.split()
    assert SLOW.intersection(imported) == {"pandas", "scipy", "faiss"}
