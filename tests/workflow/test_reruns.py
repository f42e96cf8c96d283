"""Exactly what a change affects reruns. docs/reruns.md shows this table."""

import os
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

from likecase.config.load import merge
from likecase.planning import run as planning
from likecase.planning.code import Code
from tests.support.project import (
    changed,
    clinic_rows,
    planned,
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
PROBE = {"fit_probes", "rank_neighbours", *FINETUNE}
FIT = PAIR | GROUND | PROBE
EMBED = {"extract_features", "gather_embeddings", *FIT}
TARGETS = ("generations", "metrics")


def rules_after(folder, config):
    with planned(folder, config, TARGETS) as (run, built):
        return {*built, *(spec.rule for spec in run.pending)}


SETTINGS = {
    "nothing": ({}, set()),
    "a default spelled out": ({"retrieval": {"k": 3}}, set()),
    "metrics": ({"metrics": ["bleu"]}, SCORE),
    "tokenisation": ({"tokenisation": "words"}, SCORE),
    "a baseline removed": ({"baselines": ["copy"]}, COLLECT),
    "max_new_tokens": ({"decoding": {"max_new_tokens": 5}}, GENERATE),
    "concepts.top": ({"concepts": {"top": 2}}, FINETUNE),
    "a strategy added": ({"strategies": ["image-only", "cemrag", "rag"]}, FINETUNE),
    "finetuning": ({"finetuning": {"learning_rate": 0.01}}, FINETUNE),
    "alignment": ({"alignment": {"epochs": 2}}, ALIGN),
    "concepts.lambda": ({"concepts": {"lambda": 0.1}}, CONCEPTS),
    "vocabulary_size": ({"concepts": {"vocabulary_size": 3}}, {"affirm_vocabulary", *CONCEPTS}),
    "retrieval.k": ({"retrieval": {"k": 5}}, SEARCH),
    "retrieval.exclude": ({"retrieval": {"exclude": "image"}}, {"draft_consensus", *SEARCH}),
    "retrieval.rank": ({"retrieval": {"rank": "findings"}}, PROBE),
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


CODE = {
    "a comment and a log line": ("concepts/lasso.py", '# why\n"""Said."""\nlog.info("hello")', set()),
    "the command line": ("cli/run.py", "EDITED = 1", set()),
    "a loader that is not used": ("encoders/kinds/timm.py", "EDITED = 1", set()),
    "the tables": ("scoring/tables.py", "EDITED = 1", SCORE),
    "the solver": ("concepts/lasso.py", "EDITED = 1", CONCEPTS),
    "the training loop": ("training/loop.py", "EDITED = 1", ALIGN),
    "a script": ("bundled/workflow/scripts/draft_baseline.py", "EDITED = 1", {"draft_baseline", *COLLECT}),
    "a reader, to no effect": ("cohort/formats/table.py", "EDITED = 1", {"build_cohort", *COLLECT}),
}


@pytest.mark.parametrize(("file", "lines", "rules"), CODE.values(), ids=CODE)
def test_an_edit_of_the_code(project, monkeypatch, file, lines, rules):
    code = Code()
    code.files[file] += f"\n{lines}\n".encode()
    monkeypatch.setattr(planning, "Code", lambda: code)
    assert rules_after(*project) == rules


def test_cached_features_do_not_outlive_the_code_that_computed_them(project, monkeypatch):
    def caches():
        with planned(*project) as (run, _):
            return {spec.context.get("cache", "") for spec in run.plan.jobs.values()}

    before, code = {cache for cache in caches() if "features" in cache}, Code()
    code.files["models/onednn.py"] += b"\nEDITED = 1\n"
    monkeypatch.setattr(planning, "Code", lambda: code)
    assert len(before) == 2 and not before & caches()


@contextmanager
def restored(folder):
    backup = shutil.copytree(folder, folder.with_name("backup"))
    try:
        yield
    finally:
        shutil.rmtree(folder)
        backup.rename(folder)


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
    "a test report": (lambda clinic: write_table(clinic, with_text(6)), COHORT | FIT | ALIGN),
    "a training report": (lambda c: write_table(c, with_text(0)), {"affirm_vocabulary", *COHORT, *FIT, *ALIGN}),
    "a test image": (lambda clinic: write_image(clinic / "images/003-0.png", "other"), COHORT | EMBED | ALIGN),
}


@pytest.mark.parametrize(("edit", "rules"), DATA.values(), ids=DATA)
def test_an_edit_of_the_raw_data(project, edit, rules):
    with restored(project[0] / "clinic"):
        edit(project[0] / "clinic")
        assert rules_after(*project) == rules
    assert rules_after(*project) == set()


def test_a_model_that_is_moved_or_renamed_reruns_nothing_but_one_that_is_changed_does(project, tmp_path):
    folder, config = project
    moved = shutil.copytree(config["generators"]["small"]["weights"], tmp_path / "moved")
    config = merge(config, {"generators": {"small": {"weights": str(moved)}}})
    assert rules_after(folder, config) == set()
    renamed = changed(config | {"encoders": {"other": config["encoders"]["tiny"]}}, encoder="other")
    assert rules_after(folder, renamed) == set()
    (moved / "config.json").write_text((moved / "config.json").read_text() + " ")
    assert rules_after(folder, config) == {"fetch_model", *ALIGN}


def test_a_dry_run_says_why(project):
    folder, config = project
    with planned(folder, changed(config, retrieval={"k": 5})) as (run, _):
        reasons = run.reasons()
    assert "find_neighbours clinic.tiny.test.exclude-patient: retrieval.k: 3 -> 5" in reasons
    assert all(reason.endswith(": retrieval.k: 3 -> 5") for reason in reasons)
