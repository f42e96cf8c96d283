import json
import os
import subprocess
import sys

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from likecase.cli.score import score
from likecase.core.errors import UserError
from tests.support.drafts import some_reports

TABLE = pd.DataFrame(
    {"case_id": [f"{n:03}" for n in range(24)], "text": some_reports(24, 1), "reference": some_reports(24, 0)}
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("LIKECASE_CACHE", str(tmp_path / "cache"))
    app = typer.Typer()
    app.command()(score)

    def invoke(table, *options, **csv):
        table.to_csv(tmp_path / "mine.csv", index=False, **csv)
        return CliRunner().invoke(app, [str(tmp_path / "mine.csv"), *options], catch_exceptions=False).stdout

    return invoke


def test_json_is_all_that_is_printed_however_the_file_was_saved(run):
    rows = json.loads(run(TABLE, "--json"))
    assert [row["metric"] for row in rows[:5]] == ["bleu-1", "bleu-2", "bleu-3", "bleu-4", "rouge-l"]
    assert rows[4]["ci_low"] < rows[4]["value"] < rows[4]["ci_high"]
    assert all(row["n"] == 24 for row in rows)
    assert json.loads(run(TABLE.rename(columns=str.upper), "--json", sep=";", encoding="utf-8-sig")) == rows


def test_blank_predictions_count_as_wrong_and_few_patients_get_no_interval(run):
    table = TABLE.assign(text=["", *TABLE["reference"][1:]], patient_id=list("ab") * 12)
    row = json.loads(run(table, "--metrics", "rouge", "--json"))[0]
    assert (row["value"], row["n"], row["groups"], row["ci_low"]) == (pytest.approx(23 / 24), 24, 2, None)


@pytest.mark.parametrize("column", ["subject_id", "Patient", "MRN", "PatientID", "Subject ID"])
def test_the_usual_patient_columns_group_the_cases(run, column):
    expected = run(TABLE.assign(patient_id=[*range(12)] * 2), "--json")
    spelt_two_ways = [*map(str, range(12)), *(f"{n:04}" for n in range(12))]
    assert run(TABLE.assign(**{column: spelt_two_ways}), "--json") == expected
    assert json.loads(expected)[0]["groups"] == 12


def test_the_notes_say_when_cases_were_taken_as_independent(run):
    assert "taken as independent" in " ".join(run(TABLE).split())
    assert "taken as independent" not in " ".join(run(TABLE.assign(mrn=[*range(12)] * 2)).split())


def test_a_users_function_is_one_more_metric(run, tmp_path):
    (tmp_path / "Ideas.py").write_text("def Words(texts, _):\n    print(1)\n    return [len(t.split()) for t in texts]")
    row = json.loads(run(TABLE, "--metrics", f"{tmp_path}/Ideas.py:Words", "--lower-is-better", "Words", "--json"))[0]
    assert (row["metric"], row["model"], row["lower_is_better"]) == ("Words", "Ideas.py:Words", True)
    assert row["ci_low"] < row["value"] == pytest.approx(TABLE["text"].str.split().str.len().mean())


def test_an_entry_of_a_config_is_read_as_the_workflow_reads_it(run, tmp_path):
    (tmp_path / "ideas.py").write_text("def f(texts, _): return {'a': [1] * len(texts), 'b': [2] * len(texts)}")
    (tmp_path / "my.yaml").write_text(f"metrics: {{mine: {{function: '{tmp_path}/ideas.py:f', rows: [a, b]}}}}")
    rows = json.loads(run(TABLE, "--metrics", "mine", "--configfile", str(tmp_path / "my.yaml"), "--json"))
    assert [(row["metric"], row["value"]) for row in rows[:2]] == [("a", 1), ("b", 2)]


def test_the_notes_say_what_was_declared_and_what_was_assumed(run, tmp_path):
    (tmp_path / "truth.txt").write_text("A lung nodule.\n" * len(TABLE))
    options = "--metrics", "findings", "--domain", "chest", "--language", "en", "--out", str(tmp_path / "out")
    printed = " ".join(run(TABLE, "--references", str(tmp_path / "truth.txt"), *options).split())
    assert "paired with the references in order" in printed and "Further notes are in metrics.md" in printed
    for note in "as declared: English", "chest, since the data set says":
        assert note in (tmp_path / "out/metrics.md").read_text()


def test_systems_are_compared_and_tables_written(run, tmp_path):
    table = pd.concat([TABLE.assign(system="old"), TABLE.assign(system="new", text=TABLE["reference"])])
    printed = run(table, "--metrics", "rouge, Findings", "--baseline", "old", "--out", str(tmp_path / "tables"))
    assert "Holm p" in printed
    assert pd.read_csv(tmp_path / "tables" / "contrasts.csv").set_index("metric").loc["rouge-l", "gain"]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (TABLE.assign(case_id="1"), [], "duplicate case ids"),
        (TABLE.assign(case_id=""), [], "`case_id` is blank"),
        (TABLE.assign(patient_id=["p", ""] * 12), [], "`patient_id` is blank in 12"),
        (TABLE.assign(reference=""), [], "blank reference"),
        (TABLE.drop(columns="reference"), [], "reference"),
        (TABLE, ["--metrics", "blue"], "--metrics cannot be 'blue'"),
        (TABLE, ["--metrics", "ideas.py:bleu"], "already the name of a metric"),
        (TABLE, ["--metrics", "ideas:words"], "FILE.py:FUNCTION"),
        (TABLE, ["--metrics", "absent.py:words"], "Cannot read absent.py"),
        (TABLE, ["--lower-is-better", "bleu"], "not a function of yours"),
        (TABLE, ["--domain", "lung"], "--domain cannot be 'lung'"),
        (TABLE.assign(reference="A dermal nodule."), ["--metrics", "findings"], "pass --domain chest"),
        (TABLE, ["--metrics", "findings", "--language", "de"], "pass --language en"),
        (TABLE, ["--baseline", "copy"], "--baseline cannot be 'copy'. The systems are: mine"),
    ],
)
def test_bad_input_is_refused_by_cause(run, table, options, cause):
    with pytest.raises(UserError, match=cause):
        run(table, *options)


@pytest.mark.parametrize("model", ["chexbert", "radgraph"])
@pytest.mark.parametrize("where", ["hub", "no file", "empty folder"])
def test_missing_weights_stop_it_before_anything_is_built(run, tmp_path, monkeypatch, model, where):
    def unreachable(*_, **__):
        raise OSError

    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    given = {"hub": [], "no file": [tmp_path / "absent"], "empty folder": [tmp_path]}[where]
    with pytest.raises(UserError, match=rf"Download {model}\S+ from \S+RRG_scorers.*--{model}-weights"):
        run(TABLE, "--metrics", model, *(f"--{model}-weights={path}" for path in given))
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(("arguments", "said"), [(["gone.csv"], "no file gone.csv"), (["a", "--out", "a/b"], "Cannot")])
def test_a_wrong_path_is_refused(tmp_path, arguments, said):
    (tmp_path / "a").touch()
    command = [sys.executable, "-m", "likecase", "score", *arguments]
    assert said in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr


@pytest.mark.parametrize("options", [[], ["--columns", "reference=truth"]])
def test_a_wrong_column_is_refused_before_any_row_is_read(run, options):
    faulty = TABLE.rename(columns={"reference": "gold"}).assign(case_id="")
    with pytest.raises(UserError, match=r"no column `reference`|no file has such a column"):
        run(faulty, *options)


def test_the_tables_never_replace_a_file_that_is_scored(run, tmp_path):
    run(TABLE, "--metrics", "findings", "--out", str(tmp_path / "tables"))
    written = list(tmp_path.glob("tables/*.csv"))
    assert tmp_path / "tables/labels.csv" in written
    for path in written:
        with pytest.raises(UserError, match="could replace"):
            run(TABLE, "--references", str(path), "--out", str(tmp_path / "tables/../tables"))


def test_a_link_to_nowhere_is_no_folder_for_the_tables(run, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "unmounted")
    with pytest.raises(UserError, match="link is no folder"):
        run(TABLE, "--out", str(tmp_path / "link/tables"))


def test_bare_texts_in_a_pipe_are_not_taken_for_none(tmp_path):
    (tmp_path / "truth.txt").write_text("No effusion.\n")
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as pipe:
        pipe.write("No effusion.\n")
    with os.fdopen(reader), pytest.raises(UserError, match="save texts without a header as a file"):
        score([f"/dev/fd/{reader}"], references=tmp_path / "truth.txt")


def test_predictions_may_come_through_a_pipe(capsys):
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as pipe:
        TABLE.to_csv(pipe, index=False)
    with os.fdopen(reader):
        score([f"/dev/fd/{reader}"], as_json=True)
    assert json.loads(capsys.readouterr().out)[0]["n"] == len(TABLE)
