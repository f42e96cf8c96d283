"""What makes a command quick: the libraries that it does without."""

import re
import sys

import pytest
from likecase.cli.mistakes import check_call

from likecase.core.errors import UserError
from tests.support.project import likecase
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
    ("words", "message", "needed"),
    [
        ("--help", "Usage", set()),
        ("status", "Error: No run", set()),
        ("run -n --cores 2 metrics --configfile key.yaml", "Did you mean `dataset`", set()),
        ("run --profile slurm --configfile path.yaml", "Error: datasets.c: absent.csv does not exist", set()),
        ("run metric", "Error: There is no target", set()),
        ("doctor --configfile key.yaml", "Did you mean `dataset`", set()),
        ("trace other copy", "Error: There is no experiment", set()),
        ("diff other", "Error: There is no experiment", set()),
        ("draft absent.png --experiment e", "Error: absent.png does not exist", set()),
        ("draft film.png --experiment e --page film.png/case.html", "Error: Cannot write into film.png", set()),
        ("draft film.png --experiment other", "Error: There is no experiment", {"pandas"}),
    ],
)
def test_help_and_mistakes_wait_for_no_slow_library(tmp_path, words, message, needed):
    (tmp_path / "results").mkdir()
    (tmp_path / "key.yaml").write_text("experiments: {e: {datset: c}}")
    (tmp_path / "path.yaml").write_text(ABSENT % "")
    write_image(tmp_path / "film.png")
    said, imported = call(tmp_path, words, check=words == "--help")
    assert message in said and imported <= needed


def test_an_unreadable_image_is_refused_before_any_model_is_loaded(project):
    said, imported = call(project[0], "draft clinic/cases.csv --experiment mine", check=False)
    assert "Cannot draft for clinic/cases.csv" in said and imported <= {"pandas", "scipy", "faiss"}


@pytest.mark.parametrize(
    ("option", "words"),
    [
        (", fixed: true", []),
        ("", ["fetch", "-j4"]),
        ("", ["--config", "datasets={c: {path: other.csv}}"]),
        ("", ["-d", "elsewhere"]),
        ("", ["--profile", "mine"]),
    ],
)
def test_a_path_is_not_refused_early_where_the_run_may_do_without_it(tmp_path, option, words):
    (tmp_path / "absent.yaml").write_text(ABSENT % "")
    (tmp_path / "asked.yaml").write_text(ABSENT % option)
    with pytest.raises(UserError, match="does not exist"):
        check_call(None, [tmp_path / "absent.yaml"], ["-k", "results/a file.csv"])
    check_call(None, [tmp_path / "asked.yaml"], words)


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
