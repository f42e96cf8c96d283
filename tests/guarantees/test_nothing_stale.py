"""Stop a random run at a random job, and what is published is what a fresh run gives."""

import random
import shutil
from unittest import mock

import pytest

import likecase as package
from likecase.core.errors import UserError
from likecase.engine.artefacts.record import all_records, lineage
from likecase.engine.planning.run import Run
from likecase.provenance.audit import audit
from tests.support.mixes import MIXES, report
from tests.support.mock_server import MockServer, completion
from tests.support.project import call_here, edited_code, idle, restored
from tests.support.trees import write_image

WITH_PIN, WITH_SERVER = (pytest.mark.parametrize("mix", [one], indirect=True) for one in (MIXES[1], MIXES[2]))


class Stopped(Exception):
    pass


def withdraw_a_patient(mix, draw):
    gone = draw.choice(sorted(row["image"] for row in mix.rows["clinic"] if row["split"] == "test"))
    mix.rows = mix.rows | {"clinic": [row for row in mix.rows["clinic"] if row["image"] != gone]}


def correct_reports(mix, draw):
    key = str(draw.random())
    rows = [
        row | {"text": report(row["patient_id"] + key)} if row["split"] == "test" else row for row in mix.rows["clinic"]
    ]
    mix.rows = mix.rows | {"clinic": rows}


def change_settings(mix, draw):
    mix.change(seed=draw.randrange(1, 100), baselines=["random", "consensus"])


def stop_before(mix, is_last):
    started = []

    def before_job(job):
        started.append(job)
        if is_last(started):
            raise Stopped

    with pytest.raises(Stopped):
        mix.run(before_job=before_job)
    return mix.published()


def fresh(mix):
    """What a run publishes from nothing but the pinned checkpoint."""
    pins = [pin.removeprefix("results/") for pin in mix.experiment.get("pinned", {}).values()]
    records = all_records(mix.results)
    for folder in records.keys() - lineage(records, pins):
        shutil.rmtree(mix.results / folder)
    for name in mix.published():
        (mix.results / name).unlink()
    mix.run()
    return mix.published()


def test_a_stopped_run_leaves_nothing_that_a_fresh_one_would_not_give(mix):
    draw = random.Random("+".join(mix.features))
    for change in draw.sample([withdraw_a_patient, correct_reports, change_settings], 2):
        change(mix, draw)
    with restored(mix.results):
        jobs = mix.run()
        left = [mix.published()]
    for count in [draw.randrange(1, len(jobs)), len(jobs)]:
        with restored(mix.results):
            left.append(stop_before(mix, lambda started, count=count: len(started) == count))
            assert audit(mix.results).faults == []
    right = fresh(mix)
    assert left[0].keys() == right.keys()
    assert [name for published in left for name in published if published[name] != right.get(name)] == []


@WITH_PIN
def test_without_withdrawing_first_an_old_table_stays_and_the_audit_finds_it(mix):
    table = mix.published()["metrics/mine.csv"]
    correct_reports(mix, random.Random(0))
    with mock.patch.object(Run, "withdraw_outdated"):
        mix.run(["generations"])
    assert mix.published()["metrics/mine.csv"] == table
    faults = audit(mix.results).faults
    assert any("metrics/mine: out of date" in f for f in faults)
    assert any("mine: partly out of date" in f for f in faults)


@WITH_PIN
def test_an_experiment_that_is_not_run_loses_a_patient_who_left_with_the_data_sets_old_file(mix, monkeypatch):
    withdraw_a_patient(mix, random.Random(0))
    mix.change({"experiments": {"other": {"dataset": "clinic", "generators": []}}, "run": ["other"]})
    monkeypatch.setattr(mix, "private", shutil.copytree(mix.private, mix.folder / "moved"))
    mix.run(["cohorts"])
    assert [name for name in mix.published() if "mine" in name] == []


@WITH_PIN
def test_draft_refuses_artefacts_of_other_code_until_they_are_made_again_or_kept(mix):
    write_image(image := mix.folder / "new.png")
    (before,) = package.Drafter("mine", "copy", mix.results)(image)
    with edited_code(idle("bundled/workflow/scripts/rerank_neighbours.py", "apply")):
        with pytest.raises(UserError, match=r"reranked/.* was made with other code.*--stale keep"):
            package.Drafter("mine", "copy", mix.results)(image)
        assert package.Drafter("mine", "copy", mix.results, stale="keep")(image) == [before]
        assert set(mix.run()) <= {"rerank_neighbours", "publish_results"}
        assert package.Drafter("mine", "copy", mix.results)(image) == [before]


@WITH_SERVER
def test_draft_sends_an_image_to_the_server_that_the_config_names_today(mix):
    write_image(mix.folder / "new.png")
    words = ["draft", "new.png", "--experiment", "mine/retrieval.k=1", "--system", "remote/zero-shot/rag"]
    asked = len(mix.server.bodies)
    with MockServer() as new:
        new.models = mix.server.models
        mix.change({"generators": {"remote": {"url": new.entry["url"]}}})
        mix.write()
        call_here(mix.folder, *words)
    mix.config = {key: value for key, value in mix.config.items() if key != "generators"}
    mix.change(generators=[])
    mix.write()
    assert "no image was sent" in call_here(mix.folder, *words, check=False).stderr
    assert (len(mix.server.bodies), len(new.bodies)) == (asked, 1)


@WITH_SERVER
def test_a_server_that_answers_a_later_job_as_another_model_is_refused(mix, monkeypatch):
    monkeypatch.setattr(mix.server, "answer", lambda body: (200, completion("Clear.")[1] | {"model": "another"}))
    mix.change(sweep={"retrieval.k": [3]})
    with pytest.raises(UserError, match="now answers as"):
        mix.run()
