"""Exactly what a change affects reruns. docs/reruns.md shows a few rows of this table."""

import os
import shutil
from contextlib import nullcontext

import pandas as pd
import pytest

from likecase.config.load import merge
from likecase.engine.artefacts.reasons import is_up_to_date
from tests.support.project import (
    changed,
    clinic_rows,
    dry,
    edited_code,
    idle,
    install_version,
    planned,
    restored,
    run_here,
    swap,
    would_run,
)
from tests.support.trees import write_image, write_table

SCORE = {"score_systems", "publish_results"}
COLLECT = {"collect_systems", *SCORE}
GENERATE = {"generate_drafts", "gather_drafts", *COLLECT}
FINETUNE = {"finetune_generator", *GENERATE}
ALIGN = {"align_projector", *FINETUNE}
CONCEPTS = {"decompose_concepts", *FINETUNE}
SEARCH = {"find_neighbours", "rank_neighbours", "draft_baseline", *FINETUNE}
PAIR = {"pair_encoder", "project_embeddings", "build_index", *SEARCH, *CONCEPTS} - {"rank_neighbours"}
GROUND = {"fit_grounding", "draft_consensus", *COLLECT}
RANK = {"rank_neighbours", *FINETUNE}
PROBE = {"fit_probes", *RANK}
FIT = PAIR | GROUND | PROBE
EMBED = {"extract_features", "gather_embeddings", *FIT}
TARGETS = ("generations", "metrics")


def rules_after(folder, config):
    return would_run(folder, config, ("fetch", *TARGETS))


SETTINGS = {
    "nothing": ({}, set()),
    "a default spelled out": ({"retrieval": {"k": 3}}, set()),
    "metrics": ({"metrics": ["bleu"]}, SCORE),
    "tokenisation": ({"tokenisation": "words"}, SCORE),
    "a baseline removed": ({"baselines": ["copy"]}, COLLECT),
    "max_new_tokens": ({"decoding": {"max_new_tokens": 5}}, GENERATE),
    "a prompt that no system uses": ({"decoding": {"wording": {"rag": "Like {neighbours}"}}}, set()),
    "concepts.top": ({"concepts": {"top": 2}}, FINETUNE),
    "a strategy added": ({"strategies": ["image-only", "cemrag", "rag"]}, FINETUNE),
    "finetuning": ({"finetuning": {"learning_rate": 0.01}}, FINETUNE),
    "alignment": ({"alignment": {"epochs": 2}}, ALIGN),
    "concepts.lambda": ({"concepts": {"lambda": 0.1}}, CONCEPTS),
    "vocabulary_size": ({"concepts": {"vocabulary_size": 3}}, {"affirm_vocabulary", *CONCEPTS}),
    "retrieval.k": ({"retrieval": {"k": 5}}, SEARCH),
    "retrieval.exclude": ({"retrieval": {"exclude": "image"}}, {"draft_consensus", *SEARCH}),
    "retrieval.rank": ({"retrieval": {"rank": "findings"}}, {"check_probes", *RANK}),
    "grounding": ({"grounding": {"pool": 8}}, GROUND),
    "limit.test": ({"limit": {"test": 6}}, {"draft_consensus", *SEARCH} - {"finetune_generator"}),
}


@pytest.mark.parametrize(("experiment", "rules"), SETTINGS.values(), ids=SETTINGS)
def test_a_setting_of_the_experiment(project, experiment, rules):
    assert rules_after(project[0], changed(project[1], **experiment)) == rules


CATALOGUES = {
    "batch sizes and shards": ({"compute": {"embedding_batch": 3, "generation_shards": 4, "training_ranks": 2}}, set()),
    "the paired heads": ({"encoders": {"tiny": {"steps": 10}}}, PAIR),
    "the tower's pooling": ({"encoders": {"tiny": {"vision": {"pooling": "mean"}}}}, EMBED),
    "the generator's grid": ({"generators": {"small": {"grid": 1}}}, ALIGN),
}


@pytest.mark.parametrize(("change", "rules"), CATALOGUES.values(), ids=CATALOGUES)
def test_a_setting_elsewhere(project, change, rules):
    assert rules_after(project[0], merge(project[1], change)) == rules


def test_a_real_run_starts_the_jobs_that_a_dry_one_lists(project):
    with restored(project[0] / "results"):
        assert set(run_here(project[0], changed(project[1], retrieval={"k": 5}), TARGETS)) == SEARCH


def move_records(files):
    files["core/shapes.py"] = files.pop("records/__init__.py")
    files.update(
        {name: text.replace(b"likecase.records import", b"likecase.core.shapes import") for name, text in files.items()}
    )


def behind_relative_import(files):
    files["scoring/tables/extra.py"] = b"def same(function):\n    return function\n"
    swap("scoring/tables/files.py", "\ndef write_tables(", "\nfrom .extra import same\n@same\ndef write_tables(")(files)


TRAININGS = {"align_projector", "finetune_generator"}
# The rules whose own code an edit changes. Their children run only if they come out different.
CODE = {
    "a comment and a log line": (
        swap("concepts/lasso.py", "import torch\n", 'import torch\n# why\nlog.info("")\n'),
        set(),
    ),
    "imports reordered": (
        swap("core/hashing.py", "import hashlib\nimport json\n", "import json\nimport hashlib\n"),
        set(),
    ),
    "a type hint": (swap("core/hashing.py", "def digest(value: Any)", "def digest(value: object)"), set()),
    "a local renamed": (swap("cohort/store.py", "chosen", "taken"), set()),
    "an unused function": (swap("records/__init__.py", "def read_drafts", "def spare(): ...\ndef read_drafts"), set()),
    "a file moved": (move_records, set()),
    "a message": (swap("readers/images/limits.py", "save a smaller copy", "shrink it"), set()),
    "hashing threads": (swap("core/hashing.py", "workers: int = 4", "workers: int = 8"), {"build_cohort"}),
    "the command line": (idle("cli/run.py", "run"), set()),
    "a loader that is not used": (idle("encoders/kinds/timm.py", "load"), set()),
    "the look of the loss plot": (swap("training/loss_plot.py", "dpi=120", "dpi=200"), set()),
    "the tables": (idle("scoring/tables/files.py", "write_tables"), {"score_systems"}),
    "a relative import": (behind_relative_import, {"score_systems"}),
    "the solver": (idle("concepts/lasso.py", "_optimal"), {"decompose_concepts"}),
    "the training loop": (idle("training/loop.py", "fit"), TRAININGS),
    "a script": (idle("bundled/workflow/scripts/draft_baseline.py", "apply"), {"draft_baseline"}),
    "a reader": (idle("cohort/formats/table.py", "read"), {"build_cohort"}),
}


def test_how_scripts_are_handed_their_cases_counts(project):
    with edited_code(swap("engine/jobs/inputs.py", 'part or "all")', 'part or "all").iloc[::3]')):
        assert {"build_index", "finetune_generator"} <= sure_to_run(*project)


def sure_to_run(folder, config):
    """The rules with a job that runs whatever its parents come out as."""
    with dry(folder, config) as run:
        jobs = (run.planner.plan.jobs[job] for job in run.planner.ancestry(run.planner.jobs_of(TARGETS)))
        pending = [job for job in jobs if job.folder in run.planner.pending]
        return {
            job.rule
            for job in pending
            if not any(old.recipe == job.recipe and is_up_to_date(old, job) for old in run.records.values())
        }


@pytest.mark.parametrize(("edit", "rules"), CODE.values(), ids=CODE)
def test_an_edit_of_the_code(project, edit, rules):
    with edited_code(edit):
        assert sure_to_run(*project) == rules


@pytest.mark.parametrize("row", ["hashing threads", "the solver", "the training loop", "a script"])
def test_children_are_reused_when_their_parent_comes_out_the_same_and_going_back_is_free(project, row):
    edit, rules = CODE[row]
    with restored(project[0] / "results"):
        with edited_code(edit):
            assert set(run_here(*project, TARGETS)) - {"publish_results"} == rules
            assert run_here(*project, TARGETS) == []
        assert run_here(*project, TARGETS) == []


@pytest.mark.parametrize(("strategy", "rules"), [("rag", set()), ("cemrag", FINETUNE)])
@pytest.mark.parametrize("change", [{"prompt": "Be brief. {keywords} {neighbours}"}, {"listing": "inline"}])
def test_a_strategy_counts_for_the_systems_that_use_it(project, strategy, rules, change):
    assert rules_after(project[0], project[1] | {"strategies": {strategy: change}}) == rules


@pytest.mark.parametrize(
    ("library", "rules"),
    [("regex", {"score_systems"}), ("typer", set()), ("peft", {*TRAININGS, "generate_drafts"})],
)
def test_another_version_of_a_library(project, tmp_path, monkeypatch, library, rules):
    install_version(tmp_path, library, "99")
    monkeypatch.syspath_prepend(tmp_path)
    assert sure_to_run(*project) == rules


@pytest.mark.parametrize("change", ["code", "library"])
def test_cached_features_do_not_outlive_what_computed_them(project, tmp_path, monkeypatch, change):
    def caches():
        with dry(*project) as run:
            return {job.context["cache"] for job in run.planner.plan.jobs.values() if "cache" in job.context}

    before = caches()
    if change == "library":
        install_version(tmp_path, "torch", "99")
        monkeypatch.syspath_prepend(tmp_path)
    with edited_code(idle("models/onednn.py", "use_onednn")) if change == "code" else nullcontext():
        assert len(before) == 2 and not before & caches()


def with_text(row):
    rows = clinic_rows()
    rows[row]["text"] = "A new report of a small left effusion."
    return rows


def save_with_semicolons(clinic):
    pd.read_csv(clinic / "cases.csv", dtype=str).to_csv(clinic / "cases.csv", sep=";", index=False)


COHORT = {"build_cohort", "publish_results"}
DATA = {
    "every file touched": (lambda clinic: [os.utime(path) for path in clinic.rglob("*")], set()),
    "the table saved another way": (save_with_semicolons, COHORT | COLLECT),
    "a test report": (lambda clinic: write_table(clinic, with_text(6)), COHORT | COLLECT),
    "a validation report": (lambda clinic: write_table(clinic, with_text(4)), COHORT | FIT | ALIGN),
    "a training report": (lambda c: write_table(c, with_text(0)), {"affirm_vocabulary", *COHORT, *FIT, *ALIGN}),
    "a test image": (
        lambda clinic: write_image(clinic / "images/003-0.png", "other"),
        {"list_splits", *COHORT, *EMBED},
    ),
}


@pytest.mark.parametrize(("edit", "rules"), DATA.values(), ids=DATA)
def test_an_edit_of_the_raw_data(project, edit, rules):
    with restored(project[0] / "results"):
        with restored(project[0] / "clinic"):
            edit(project[0] / "clinic")
            assert set(run_here(*project, TARGETS)) == rules
        assert set(run_here(*project, TARGETS)) <= {"publish_results"}


def test_a_model_that_is_moved_or_renamed_is_only_looked_up_again_but_one_that_is_changed_retrains(project, tmp_path):
    folder, config = project
    moved = shutil.copytree(config["generators"]["small"]["weights"], tmp_path / "moved")
    config = merge(config, {"generators": {"small": {"weights": str(moved)}}})
    assert rules_after(folder, config) == {"fetch_model"}
    renamed = changed(config | {"encoders": {"other": config["encoders"]["tiny"]}}, encoder="other")
    assert rules_after(folder, renamed) == {"fetch_model"}
    (moved / "config.json").write_text((moved / "config.json").read_text() + " ")
    assert rules_after(folder, config) == {"fetch_model", *ALIGN}


def test_a_dry_run_says_why(project):
    folder, config = project
    with planned(folder, changed(config, retrieval={"k": 5})) as (run, _):
        reasons = run.reasons(run.planner.jobs_of(["all"]))
    assert "find_neighbours clinic.tiny.test.exclude-patient: retrieval.k: 3 -> 5" in reasons
    assert all(reason.endswith(": retrieval.k: 3 -> 5") for reason in reasons)
