"""A results folder over several runs: going back, pruning, pins, and lost or changed files."""

import shutil
from unittest import mock

import huggingface_hub
import pandas as pd
import pytest

from likecase.config.load import merge
from likecase.core.errors import UserError
from likecase.provenance.audit import audit
from likecase.provenance.prune import plan_pruning
from tests.support.project import (
    call_here,
    changed,
    clinic_rows,
    records,
    run_here,
    write_light_project,
    write_project,
)
from tests.support.trees import write_image, write_table

TARGETS = ("generations", "metrics")


def superseded(results):
    return plan_pruning(results).folders


def test_going_back_recomputes_nothing_costly_and_prune_removes_what_was_replaced(tmp_path):
    config = write_project(tmp_path, generators=[])
    table = tmp_path / "results/metrics/mine.csv"
    run_here(tmp_path, config, TARGETS)
    first = table.read_text()
    run_here(tmp_path, changed(config, retrieval={"k": 5}, baselines=["copy"]), TARGETS)
    assert table.read_text() != first
    assert not (tmp_path / "results/generations/mine/exclude-patient/random.jsonl").exists()
    assert set(run_here(tmp_path, config, TARGETS)) == {"publish_results"}
    assert table.read_text() == first

    # Earlier artefacts do not replace later ones. A still later change does.
    assert superseded(tmp_path / "results") == []
    config = changed(config, retrieval={"k": 4})
    run_here(tmp_path, config, TARGETS)
    detour = superseded(tmp_path / "results")
    assert {r.rule for r in records(tmp_path) if r.folder in detour} == {
        *("find_neighbours", "rank_neighbours", "draft_baseline", "collect_systems", "score_systems")
    }
    call_here(tmp_path, "prune")
    assert all((tmp_path / "results" / name).exists() for name in detour)
    call_here(tmp_path, "prune", "--delete")
    assert not any((tmp_path / "results" / name).exists() for name in detour)
    assert audit(tmp_path / "results").faults == []
    assert run_here(tmp_path, config, TARGETS) == []


def test_new_images_alone_meet_the_tower_and_lost_files_come_back(tmp_path):
    config = write_project(tmp_path, generators=[])
    run_here(tmp_path, config, TARGETS)
    write_image(tmp_path / "clinic/images/003-0.png", "other")
    write_table(tmp_path / "clinic", [*clinic_rows(), clinic_rows()[0] | {"image": "images/new.png"}])
    run_here(tmp_path, config, TARGETS)
    assert sorted(record.notes["images_encoded"] for record in records(tmp_path, "extract_features")) == [2, 80]

    newest = max(records(tmp_path, "build_index"), key=lambda record: record.started)
    (tmp_path / "results" / newest.folder / "index.faiss").unlink()
    (tmp_path / "results/metrics/mine.csv").unlink()
    before = {record.folder: record.started for record in records(tmp_path)}
    run_here(tmp_path, config, TARGETS)
    remade = {record.rule for record in records(tmp_path) if record.started != before[record.folder]}
    assert remade == {"build_index", "publish_results"}
    assert audit(tmp_path / "results").faults == []


def test_a_pinned_checkpoint_survives_changes_but_not_a_split_that_leaks(tmp_path):
    config = write_project(tmp_path, regimes=["sft"], strategies=["image-only"], baselines=["constant"])
    run_here(tmp_path, config, TARGETS)
    (tuned,) = records(tmp_path, "finetune_generator")
    config = changed(config, pinned={"small/sft/image-only": f"results/{tuned.folder}"}, finetuning={"epochs": 2})
    assert "finetune_generator" not in run_here(tmp_path, config, TARGETS)
    assert any(f"pinned checkpoint {tuned.folder}" in remark for remark in audit(tmp_path / "results").remarks)
    assert tuned.folder not in superseded(tmp_path / "results")

    swapped = {"train": "test", "test": "train", "val": "val"}
    write_table(tmp_path / "clinic", [row | {"split": swapped[row["split"]]} for row in clinic_rows()])
    with pytest.raises(UserError, match="was trained on the patients"):
        run_here(tmp_path, config, TARGETS)
    assert not (tmp_path / "results/metrics/mine.csv").exists()


def test_prune_keeps_later_work_that_is_not_published_yet(tmp_path):
    config = write_project(tmp_path, generators=[], baselines=["copy"], grounding=None)
    run_here(tmp_path, config, TARGETS)
    run_here(tmp_path, merge(config, {"encoders": {"tiny": {"steps": 5}}}), ["checkpoints"])
    run_here(tmp_path, config, TARGETS)
    assert len(records(tmp_path, "pair_encoder")) == 2
    assert superseded(tmp_path / "results") == []


def test_a_model_that_is_fetched_again_does_not_get_the_old_ones_features(tmp_path, monkeypatch):
    config = write_project(tmp_path, generators=[], baselines=["copy"], grounding=None)
    config["encoders"]["tiny"] = {"kind": "transformers", "weights": "lab/tower"}
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for revision, forced in (("a", []), ("b", ["fetch_model"])):
        snapshot = shutil.copytree(
            tmp_path / "models/encoder/vision", tmp_path / "models--lab--tower/snapshots" / revision
        )
        monkeypatch.setattr(huggingface_hub, "snapshot_download", mock.Mock(return_value=str(snapshot)))
        assert "extract_features" in run_here(tmp_path, config, ["embeddings"], forced)
        assert [record.notes["images_encoded"] for record in records(tmp_path, "extract_features")] == [80]
    assert len(list(tmp_path.glob("results/cache/features/*/*"))) == 2


def test_a_set_that_is_marked_fixed_again_stays_as_it_was_last_seen(tmp_path):
    config = write_light_project(tmp_path)
    fixed = merge(config, {"datasets": {"clinic": {"fixed": True}}})
    run_here(tmp_path, fixed, ["cohorts"])
    write_table(tmp_path / "clinic", clinic_rows()[1:])
    assert run_here(tmp_path, fixed, ["cohorts"]) == []
    assert "build_cohort" in run_here(tmp_path, config, ["cohorts"])
    assert run_here(tmp_path, fixed, ["cohorts"]) == []


def test_a_target_publishes_what_it_is_made_from(tmp_path):
    config = write_light_project(tmp_path)
    run_here(tmp_path, config)
    run_here(tmp_path, changed(config, baselines=["random"]), ["pages"])
    assert set(pd.read_csv(tmp_path / "results/metrics/mine.csv")["system"]) == {"random"}
    assert [path.name for path in tmp_path.glob("results/generations/mine/*/*")] == ["random.jsonl"]


def test_a_lost_parent_returns_under_the_name_that_its_children_know(tmp_path):
    config = write_light_project(tmp_path)
    run_here(tmp_path, config, TARGETS)
    shutil.rmtree(tmp_path / "results" / records(tmp_path, "draft_baseline")[0].folder)
    run_here(tmp_path, changed(config | {"datasets": {"ward": config["datasets"]["clinic"]}}, dataset="ward"), TARGETS)
    assert audit(tmp_path / "results").faults == []


def test_an_empty_split_stops_the_run_as_soon_as_the_cohort_is_built(tmp_path):
    config = write_light_project(tmp_path)
    write_table(tmp_path / "clinic", [row | {"split": "train"} for row in clinic_rows()])
    with pytest.raises(UserError, match="no case of `clinic` is in the split `test`"):
        run_here(tmp_path, config)
