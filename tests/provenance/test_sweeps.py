"""The commands that read results, on a sweep with a metric of the user's."""

import contextlib

import pandas as pd
import pytest
import yaml

from likecase.cli.tables import show_table
from likecase.core.errors import UserError
from likecase.provenance.audit import audit
from likecase.provenance.trace import Table
from tests.provenance.test_diff import METRICS, causes, found, says
from tests.support.project import changed, clinic_rows, records, run_here, write_light_project

IDEAS = "def size(texts, references):\n    return [len(text) / {} for text in texts]  # a secret\n"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Three tables: one without a sweep, one over two seeds, and that one after an edit of the metric."""
    folder = tmp_path_factory.mktemp("swept")
    config = changed(write_light_project(folder), baselines=["random"], metrics=["rouge", "size"])
    config["metrics"] = {"size": {"function": f"{folder}/ideas.py:size"}}
    for scale, sweep in ((100, {}), (100, {"sweep": {"seed": [0, 1]}}), (50, {"sweep": {"seed": [0, 1]}})):
        (folder / "ideas.py").write_text(IDEAS.format(scale))
        (folder / "config.yaml").write_text(yaml.safe_dump(changed(config, **sweep)))
        run_here(folder, changed(config, **sweep), METRICS)
    return folder


def test_diff_names_the_file_and_each_points_number(swept):
    difference = found(swept, "diff", "mine")
    assert causes(difference) == [f"{swept}/ideas.py changed"] and difference["drafts"] == []
    assert [(row["point"], row["metric"]) for row in difference["numbers"]] == [("seed=0", "size"), ("seed=1", "size")]
    assert all(row["new"]["value"] == pytest.approx(2 * row["old"]["value"]) for row in difference["numbers"])
    assert "seed=1 random" in says(swept, "diff", "mine")


def test_a_point_can_be_compared_with_a_table_from_before_the_sweep(swept):
    assert causes(found(swept, "diff", "mine", 1, 2)) == ["sweep: added seed=0, seed=1"]
    said = says(swept, "diff", "mine", 1, 2)
    assert "no number in common" in said and "No draft changed" not in said
    same, other = (found(swept, "diff", f"mine/seed={seed}", 1, 2) for seed in (0, 1))
    assert same["causes"] == same["numbers"] == [] and "seed: 0 -> 1" in causes(other) and other["drafts"]


def test_a_sweep_leaves_no_folder_of_the_table_before_it(swept):
    assert {path.name for path in swept.glob("results/generations/mine/*/")} == {"seed=0", "seed=1"}


def test_trace_and_draft_open_the_point_that_is_named(swept):
    table = pd.read_csv(swept / "results/metrics/mine.csv").set_index(["seed", "metric"])["value"]
    traced = found(swept, "trace", "mine/seed=1", "random", "size")
    assert [cell["value"] for cell in traced["cells"]] == [table[1, "size"]] != [table[0, "size"]]
    assert "secret" not in str(traced)
    with pytest.raises(UserError, match=r"is a sweep.*mine/seed=0, mine/seed=1"):
        Table(swept / "results", "mine").key("random", None)
    with pytest.raises(UserError, match="no point `seed=2`"):
        Table(swept / "results", "mine/seed=2")


def test_a_whole_sweep_is_exported_with_its_sources_only_if_asked(swept):
    says(swept, "trace", "mine", "--export", "bare.json")
    says(swept, "trace", "mine", "--export", "whole.json", "--with-sources")
    bare, whole = ((swept / name).read_text() for name in ("bare.json", "whole.json"))
    assert bare.count('"rule": "score_systems"') == 2 and "ideas.py:size" in bare
    assert "secret" not in bare and "secret" in whole and str(swept) not in bare + whole


def test_an_export_leaves_out_a_swept_path(tmp_path):
    files = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for file in files:
        pd.DataFrame(clinic_rows()).rename(columns={"image": "case_id"})[["case_id", "text"]].to_csv(file, index=False)
    run_here(tmp_path, changed(write_light_project(tmp_path), sweep={"imported.theirs": files}), METRICS)
    says(tmp_path, "trace", "mine", "--export", "table.json")
    exported = (tmp_path / "table.json").read_text()
    assert str(tmp_path) not in exported and '"imported.theirs": "(2)"' in exported


def test_a_run_ends_with_the_summary_over_seeds(swept, capsys):
    with contextlib.chdir(swept):
        show_table("mine")
    sizes = pd.read_csv(swept / "results/metrics/mine.csv").query("metric == 'size'")["value"]
    assert f"{sizes.mean():.3f} ± {sizes.std():.3f}" in capsys.readouterr().out


def test_prune_keeps_every_point_and_then_removes_the_whole_experiment(swept):
    says(swept, "prune", "--delete")
    assert [len(records(swept, rule)) for rule in ("score_systems", "gather_sweep")] == [2, 1]
    assert audit(swept / "results").faults == []
    says(swept, "prune", "--experiment", "mine", "--delete")
    assert records(swept) == [] and not list(swept.glob("results/runs/history/*"))
