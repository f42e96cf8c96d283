"""Costly artefacts that were made with other code: the run asks, and then keeps them or makes them again."""

import os
import shutil
import time
from importlib.metadata import version
from unittest import mock

import numpy as np
import pytest
import torch

from likecase.cohort.store import read_cases, write_cases
from likecase.config.load import merge
from likecase.core.errors import UserError
from likecase.embeddings.store import read_embeddings
from likecase.engine.artefacts.record import read_record
from likecase.engine.jobs import launch
from likecase.engine.progress.cost import Estimator
from likecase.provenance.audit import audit
from likecase.records import Neighbour
from tests.support.project import (
    dry,
    edited_code,
    idle,
    install_version,
    likecase,
    records,
    run_here,
    write_light_project,
)
from tests.support.tiny_encoders import tiny_dinov2

METRICS = ["metrics"]
BASELINE = idle("baselines/constant.py", "draft_constant")


def took(folder, rule, hours):
    for record in records(folder, rule):
        record.model_copy(update={"seconds": hours * 3600}).write(folder / "results" / record.folder)


def remade(folder, config):
    """The rules that ran, less the copying back of what was withdrawn while it was in doubt."""
    return [rule for rule in run_here(folder, config, METRICS) if rule != "publish_results"]


@pytest.fixture
def config(tmp_path):
    config = write_light_project(tmp_path)
    run_here(tmp_path, config, METRICS)
    took(tmp_path, "draft_baseline", 2.5)
    return config


def test_the_run_stops_and_says_what_changed_and_what_is_at_stake(tmp_path, config):
    before = records(tmp_path)
    with edited_code(BASELINE), pytest.raises(UserError) as refusal:
        run_here(tmp_path, config, METRICS)
    (made,) = records(tmp_path, "draft_baseline")
    assert f"results/{made.folder} (2.50 h): code changed in baselines/constant.py" in str(refusal.value)
    assert "--stale keep" in str(refusal.value)
    assert records(tmp_path) == before


def test_a_new_recipe_a_higher_limit_and_another_target_do_not_ask(tmp_path, config):
    with edited_code(BASELINE):
        assert run_here(tmp_path, config, ["cohorts"]) == []
        assert "draft_baseline" in run_here(tmp_path, merge(config, {"experiments": {"mine": {"seed": 1}}}), METRICS)
        assert "draft_baseline" in run_here(tmp_path, config | {"compute": {"costly_minutes": 151}}, METRICS)


def test_keep_is_recorded_lasts_and_holds_for_that_code_alone(tmp_path, config):
    with edited_code(BASELINE):
        assert run_here(tmp_path, config | {"stale": "keep"}, METRICS) == []
        assert run_here(tmp_path, config, METRICS) == []
    found = audit(tmp_path / "results")
    assert found.faults == []
    assert ["kept on" in remark and "baselines/constant.py" in remark for remark in found.remarks] == [True]
    assert run_here(tmp_path, config, METRICS) == []
    with edited_code(idle("baselines/copy.py", "copied")), pytest.raises(UserError, match="baselines/copy"):
        run_here(tmp_path, config, METRICS)


def test_what_is_kept_is_neither_expected_nor_blamed_while_it_waits_for_a_parent(tmp_path, config):
    def edit(files):
        BASELINE(files)
        idle("cohort/formats/table.py", "read")(files)

    def planned(stale):
        with dry(tmp_path, config | {"stale": stale}) as run:
            estimator, asked = Estimator(run), run.planner.jobs_of(METRICS)
            likely = {run.planner.plan.jobs[job].rule for job in estimator.likely(asked)}
            return likely, next(line for line in run.reasons(asked) if line.startswith("draft_baseline"))

    with edited_code(edit):
        likely, reason = planned("redo")
        assert "draft_baseline" in likely and "baselines/constant.py" in reason
        likely, reason = planned("keep")
        assert likely == {"build_cohort"} and reason.endswith("only if an input comes out different")
        assert remade(tmp_path, config | {"stale": "keep"}) == ["build_cohort"]


def test_redo_leaves_the_old_artefact_and_the_children_of_an_equal_one(tmp_path, config):
    (old,) = records(tmp_path, "draft_baseline")
    with edited_code(BASELINE):
        assert remade(tmp_path, config | {"stale": "redo"}) == ["draft_baseline"]
        assert run_here(tmp_path, config, METRICS) == []
    assert read_record(tmp_path / "results" / old.folder) == old
    assert audit(tmp_path / "results").faults == []


def test_redo_takes_a_keep_back(tmp_path, config):
    with edited_code(BASELINE):
        run_here(tmp_path, config | {"stale": "keep"}, METRICS)
        assert remade(tmp_path, config | {"stale": "redo"}) == ["draft_baseline"]
        assert run_here(tmp_path, config | {"stale": "redo"}, METRICS) == []


def test_a_cheap_parent_that_comes_out_different_stops_a_costly_child(tmp_path, config):
    took(tmp_path, "draft_baseline", 0)
    took(tmp_path, "score_systems", 1)
    table = (tmp_path / "results/metrics/mine.csv").read_text()
    other = Neighbour(case_id="other", score=0, text="Another report.")
    with edited_code(BASELINE), mock.patch("likecase.baselines.archive.Archive.source", return_value=other):
        with pytest.raises(UserError, match="its systems input came out different"):
            run_here(tmp_path, config, METRICS)
        assert not (tmp_path / "results/metrics/mine.csv").exists()
        assert run_here(tmp_path, config | {"stale": "redo"}, METRICS).count("score_systems") == 1
    assert audit(tmp_path / "results").faults == []
    assert set(run_here(tmp_path, config, METRICS)) == {"publish_results"}
    assert (tmp_path / "results/metrics/mine.csv").read_text() == table


@pytest.mark.parametrize(("answer", "cases"), [("keep", 80), ("redo", 40)])
def test_code_that_reads_other_cases_from_the_same_files_asks_too(tmp_path, config, answer, cases):
    halved = mock.patch("likecase.cohort.build.write_cases", lambda out, cases: write_cases(out, cases[::2]))
    with edited_code(idle("cohort/formats/table.py", "read")), halved:
        with pytest.raises(UserError, match=r"cases/clinic.*2\.50 h.*its cases come out different"):
            run_here(tmp_path, config, METRICS)
        assert ("draft_baseline" in run_here(tmp_path, config | {"stale": answer}, METRICS)) == (answer == "redo")
        assert run_here(tmp_path, config, METRICS) == []
    assert len(read_cases(tmp_path / "results/cohorts/clinic")) == cases


def test_a_library_upgrade_through_the_command(tmp_path, config):
    install_version(tmp_path / "site", "regex", "9999")
    took(tmp_path, "score_systems", 1)
    install_version(tmp_path / "more", "pandas", "99")
    took(tmp_path, "build_cohort", 1)
    with mock.patch.dict(os.environ, PYTHONPATH=str(tmp_path / "more")):
        assert "about 4.50 hours" in likecase(tmp_path, "run", check=False).stderr
    with mock.patch.dict(os.environ, PYTHONPATH=str(tmp_path / "site")):
        assert "A real run would stop" in likecase(tmp_path, "run", "metrics", "-n").said
        refused = likecase(tmp_path, "run", "metrics", check=False)
        assert f"regex: {version('regex')} -> 9999" in refused.stderr and "[1/" not in refused.said
        likecase(tmp_path, "run", "metrics", "--stale", "redo")
    assert {record.libraries["regex"] for record in records(tmp_path, "score_systems")} == {version("regex"), "9999"}


def test_a_resumed_job_counts_the_time_of_its_earlier_attempts(tmp_path):
    assert launch._seconds_spent(tmp_path) == 0
    for hours in (2, 3):
        (tmp_path / "state").touch()
        os.utime(tmp_path / "state", (0, time.time() + hours * 3600))
        spent = launch._seconds_spent(tmp_path)
    assert spent == pytest.approx(5 * 3600, abs=60)


def embedding_project(folder):
    tiny = tiny_dinov2(folder / "model") | {"precision": "bfloat16"}
    experiment = {"encoder": "tiny", "baselines": ["copy"]}
    return merge(write_light_project(folder), {"encoders": {"tiny": tiny}, "experiments": {"mine": experiment}})


def test_features_of_another_precision_are_neither_kept_nor_taken_from_the_cache(tmp_path, monkeypatch):
    def vectors():
        return read_embeddings(tmp_path / "results" / records(tmp_path, "gather_embeddings")[0].folder)

    monkeypatch.setattr("likecase.engine.planning.run.has_gpu", lambda: False)
    monkeypatch.setattr("likecase.encoders.base.dtype_on", lambda *_: torch.float32)
    config = embedding_project(tmp_path)
    run_here(tmp_path, config, ["embeddings"])
    exact = vectors()
    shutil.rmtree(tmp_path / "results")
    with mock.patch("likecase.encoders.base.dtype_on", lambda *_: torch.bfloat16):
        run_here(tmp_path, config, ["embeddings"])
    assert not np.array_equal(vectors(), exact)
    assert records(tmp_path, "extract_features")[0].precision_used == "bfloat16"
    assert "extract_features" in run_here(tmp_path, config, ["embeddings"])
    assert np.array_equal(vectors(), exact)


def test_a_gpu_counts_as_other_code_once_even_if_it_lacks_the_precision(tmp_path, monkeypatch):
    monkeypatch.setattr("likecase.encoders.base.dtype_on", lambda *_: torch.float32)
    config = embedding_project(tmp_path)
    with mock.patch("likecase.engine.planning.run.has_gpu", lambda: False):
        run_here(tmp_path, config, ["embeddings"])
    with mock.patch("likecase.engine.planning.run.has_gpu", lambda: True):
        with dry(tmp_path, config) as run:
            assert "precision: float32 -> bfloat16" in run.reasons(run.planner.jobs_of(["embeddings"]))[0]
        assert run_here(tmp_path, config, ["embeddings"]) == ["extract_features"]
        assert run_here(tmp_path, config, ["embeddings"]) == []
