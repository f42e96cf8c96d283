"""The history of a table, and what `diff` makes of it."""

import contextlib
import json
import shutil

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from likecase.cli.main import build_app
from likecase.core.errors import UserError
from likecase.engine.artefacts.history import HISTORY
from likecase.engine.artefacts.reasons import changed_settings
from likecase.provenance.export import _public
from likecase.records import read_drafts
from tests.support.project import changed, clinic_rows, edited_code, idle, run_here, write_light_project
from tests.support.trees import write_table

METRICS = ["metrics"]
DRAFTS = "results/generations/mine/exclude-patient/random.jsonl"


def says(folder, *words):
    with contextlib.chdir(folder):
        return CliRunner().invoke(build_app(words[0]), list(map(str, words)), catch_exceptions=False).stdout


def found(folder, *words):
    return json.loads(says(folder, *words, "--json"))


def causes(difference):
    return [cause["change"] for cause in difference["causes"]]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Seeds 0, 1, 1 again, and 0 again, with the table and the drafts that each run published."""
    folder, published = tmp_path_factory.mktemp("history"), []
    config = changed(write_light_project(folder), baselines=["constant", "random"])
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    for seed in (0, 1, 1, 0):
        run_here(folder, changed(config, seed=seed), METRICS)
        table = pd.read_csv(folder / "results/metrics/mine.csv").set_index(["system", "metric"])["value"]
        published.append((table, {draft.case_id: draft.text for draft in read_drafts(folder / DRAFTS)}))
    return folder, config, published


@pytest.fixture
def copied(history, tmp_path):
    """A project of its own, whose table has had seeds 0 and 1."""
    write_light_project(tmp_path)
    for seed in (0, 1):
        run_here(tmp_path, config := changed(history[1], seed=seed), METRICS)
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    return tmp_path, config


def test_each_change_of_the_table_is_an_entry_and_going_back_is_one_too(history):
    entries = found(history[0], "diff", "mine", "--list")
    assert [entry["number"] for entry in entries] == [1, 2, 3]
    assert sorted(entry["when"] for entry in entries) == [entry["when"] for entry in entries]
    assert "seed: 0 -> 1" in entries[1]["reasons"] and "seed: 1 -> 0" in causes(found(history[0], "diff", "mine"))
    same = says(history[0], "diff", "mine", 1, 3)
    assert "are the same" in same and "\n0 of" in same and "No draft changed" in same
    with pytest.raises(UserError, match=r"no entry `4`.* 3, 2, 1"):
        says(history[0], "diff", "mine", 4)


def test_the_numbers_and_drafts_are_those_that_the_two_runs_published(history):
    folder, _, ((first, old), (second, new), *_) = history
    difference = found(folder, "diff", "mine", 1, 2, "--full")
    moved = {(row["system"], row["metric"]): row["change"] for row in difference["numbers"] if row["change"]}
    assert moved and moved == pytest.approx((second - first)[lambda change: change.abs() > 0].to_dict())
    (drafts,) = (one for one in difference["drafts"] if one["system"] == "random")
    assert drafts["changed"] == [{"case_id": c, "old": old[c], "new": new[c]} for c in new if old[c] != new[c]]
    text = drafts["changed"][0]["new"]
    assert f"+ {text}" in says(folder, "diff", "mine", 1, 2, "--full")
    assert text not in says(folder, "diff", "mine", 1, 2) + says(folder, "diff", "mine", 1, 2, "--json")
    assert not any(text in path.read_text() for path in (folder / "results" / HISTORY).rglob("*.json"))


def test_trace_opens_an_earlier_table(history):
    (cell,) = found(history[0], "trace", "mine", "random", "bleu-1", "--entry", 2)["cells"]
    assert cell["value"] == history[2][1][0]["random", "bleu-1"] != history[2][3][0]["random", "bleu-1"]


def test_data_code_and_systems_are_named(copied):
    folder, config = copied
    rows = clinic_rows()
    write_table(folder / "clinic", [*rows[:-1], rows[-1] | {"text": "A corrected report."}])
    with edited_code(idle("scoring/score.py", "score_systems")):
        run_here(folder, changed(config, baselines=["random"]), METRICS)
    difference = found(folder, "diff", "mine")
    assert sorted(causes(difference)) == [
        "code changed in scoring/score.py",
        "systems: removed exclude-patient/constant",
        "the raw files changed",
    ]
    assert [(len(one["changed"]), len(one["references_changed"])) for one in difference["drafts"]] == [(0, 1)]
    assert "for constant)" in says(folder, "diff", "mine")


def test_a_folder_without_entries_has_them_from_its_records_and_prune_leaves_numbers_and_reasons(copied):
    folder, _ = copied
    before = found(folder, "diff", "mine")
    shutil.rmtree(folder / "results" / HISTORY)
    derived = found(folder, "diff", "mine")
    assert all(derived[key] == before[key] for key in ("causes", "numbers", "drafts"))
    assert not (folder / "results" / HISTORY).exists()

    says(folder, "prune", "--delete")
    after = found(folder, "diff", "mine")
    assert (after["old"]["state"], after["numbers"], after["drafts"]) == ("pruned", before["numbers"], None)
    assert causes(after) == [f"{cause} (entry 2)" for cause in causes(before)]
    assert "entry 1 was pruned" in says(folder, "diff", "mine")
    with pytest.raises(UserError, match="entry 1 was pruned"):
        says(folder, "trace", "mine", "random", "--entry", 1)


def plugin(helper="SECRET = 1", function="/home/me/ideas.py:rerank"):
    sources = {"ideas.py": "import helper", "helper.py": helper}
    return {"retriever": {"function": function, "sources": sources, "reads": {"/home/me/ages.csv": "0a"}}}


def test_a_plug_ins_file_is_named_and_never_quoted():
    assert list(changed_settings(plugin(), plugin("SECRET = 2"))) == ["/home/me/helper.py changed"]
    assert list(changed_settings({}, plugin())) == ["retriever: null -> /home/me/ideas.py:rerank"]
    assert "SECRET" not in "".join(changed_settings({"all": None}, {"all": [plugin()]}))
    assert "/home/me" not in json.dumps(_public({"all": [plugin()]}))


@given(st.text(max_size=300), st.text(max_size=300))
def test_a_long_value_is_shown_on_one_short_line_around_its_difference(start, end):
    (line,) = changed_settings({"prompt": f"{start}Keywords{end}"}, {"prompt": f"{start}Concepts{end}"})
    assert len(line) < 150 and "\n" not in line and "Keywords" in line and "Concepts" in line
