"""From a finished run to a paper: `table`, `figure` and `trace --supplement`."""

import io
import itertools
import json
import re
import shutil
import subprocess
from unittest import mock

import pandas as pd
import pytest
import yaml
from PIL import Image

from likecase.pages.figure import marked, wrap
from likecase.provenance.recompute import recompute
from likecase.scoring.tables.paper import Entry, Line, PaperTable
from likecase.scoring.tables.paper_markup import as_latex
from tests.support.drafts import some_reports
from tests.support.project import call_here, run_here
from tests.support.trees import write_table

SECRET = "Quibble"
ODD = '[a]* 5% & $x_1^2$ {b} #\\input{no} ~<|>"--`é ß λ ± 胸'
RENAMES = ["--rename", f"good={ODD}", "--rename", "rouge-l=R (k=1)"]
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """`mine` has subgroups and a metric of the user's. `swept` varies a system's drafts, at two seeds."""
    folder = tmp_path_factory.mktemp("paper")
    rows = [
        {"image": f"{SECRET}{n:03}.png", "text": f"{text} {SECRET}.", "patient_id": f"{SECRET}{n // 2}"}
        | {"split": "train" if n < 10 else "test", "Age": n}
        for n, text in enumerate(some_reports(70, 0))
    ]
    write_table(folder / SECRET, rows)
    for name, right in ("good", 60), ("poor", 0):
        texts = [row["text"] for row in rows[:right]] + some_reports(70 - right, 1)
        drafts = pd.DataFrame({"case_id": [row["image"] for row in rows], "text": texts})
        drafts.to_csv(folder / SECRET / f"{name}.csv", index=False)
    (folder / SECRET / "ideas.py").write_text("def size(texts, _):\n    return [len(text) / 7 for text in texts]\n")
    base = {"dataset": "clinic", "baselines": ["constant", "random"], "generators": [], "grounding": None}
    good, poor = f"{SECRET}/good.csv", f"{SECRET}/poor.csv"
    mine = {"metrics": ["bleu", "rouge", "cider", "findings", "size"], "subgroups": ["normal", {"age": [40]}]}
    mine |= {"imported": {"good": good, "poor": poor}, "resamples": 2000}
    mine["published"] = [{"source": "Doe & Roe 2020", "scores": {"Net": {"rouge-l": 0.25}}}]
    mine["contrasts"] = [{"system": "good", "baseline": "constant"}, {"system": "poor", "baseline": "random"}]
    swept = {"metrics": ["rouge"], "resamples": 500, "sweep": {"imported.own": [poor, good], "seed": [0, 1]}}
    config = {
        "datasets": {"clinic": {"format": "table", "path": f"{SECRET}/cases.csv", "attributes": {"age": "Age"}}},
        "metrics": {"size": {"function": f"{SECRET}/ideas.py:size", "lower_is_better": True}},
        "experiments": {"mine": base | mine, "swept": base | swept},
    }
    run_here(folder, config, ["metrics"])
    return folder


def table(run, *words):
    return call_here(run, "table", *words).stdout


def as_frame(run, *words):
    return pd.read_csv(io.StringIO(table(run, *words, "--format", "csv")), dtype=str, keep_default_na=False)


def test_a_table_has_the_chosen_columns_and_the_stored_numbers(run):
    shown = as_frame(run, "mine", "--metrics", "rouge,bleu,size", "--plain", "--rename", "good=Ours (k=3)")
    assert list(shown) == ["Section", "System", "ROUGE-L", "BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "size ↓"]
    assert list(shown["System"]) == ["constant", "random", "Ours (k=3)", "poor", "Net (Doe & Roe 2020)"]
    stored = pd.read_csv(run / "results/metrics/mine.csv").query("metric == 'rouge-l'")["value"]
    assert list(shown["ROUGE-L"].astype(float)) == list(stored.round(3))


def test_an_untested_pair_does_not_look_like_a_tie(run):
    marks = as_frame(run, "mine", "--metrics", "rouge")["ROUGE-L marks"].tolist()
    # `good` is far ahead of rows 2 and 4 too, but was not tested against them.
    assert marks in (["", "(4)", "1", "", ""], ["", "", "1", "(2)", ""])
    latex = table(run, "mine")
    caption = re.search(r"\\caption\{(.*)\}", latex)[1]
    assert caption.count(". ") == 1 and "no case leaked" in caption and "other pairs were not tested" in caption
    assert r"\label{tab:mine}" in latex and "\n% Tokenisation" in latex
    assert re.search(r"(?m)^[^%].*not checked: good, poor", latex)


def test_the_lowest_score_is_bold_where_lower_is_better(run):
    sizes = pd.read_csv(run / "results/metrics/mine.csv").query("metric == 'size'")["value"]
    bold = re.findall(r"\*\*(.*?)\*\*", table(run, "mine", "--metrics", "size", "--format", "md"))
    assert bold == [f"{sizes.min():.3f}"]


def test_a_sweep_marks_what_holds_at_every_seed_and_which_drafts_are_the_same(run):
    shown = as_frame(run, "swept").set_index(["System", "imported.own"])
    marks = shown["ROUGE-L marks"].str.lstrip("'").str.split(",")
    assert "=1" in marks["constant", "(2)"] and shown.at[("own", "(1)"), "#"] in marks["own", "(2)"]
    scores = pd.read_csv(run / "results/metrics/swept.csv").query("metric == 'rouge-l' and system == 'random'")
    assert shown.at[("random", "(1)"), "ROUGE-L interval"] == f"± {scores['value'][:2].std():.3f}"
    assert "worse" in set(as_frame(run, "swept", "--rename", "imported.own=(1)=worse")["imported.own"])
    assert "at every seed" in table(run, "swept") and SECRET not in table(run, "swept")


def test_a_table_by_subgroup_shows_each_level_and_the_tests_between_them(run):
    shown = as_frame(run, "mine", "--by", "age", "--metrics", "rouge")
    scores, tests = (
        pd.read_csv(run / f"results/metrics/mine/{name}.csv").query("subgroup == 'age' and metric == 'rouge-l'")
        for name in ("subgroups", "subgroup_tests")
    )
    expected = [*scores["value"], *tests.dropna(subset="p_holm")["difference"]]
    assert list(shown["ROUGE-L"].astype(float)) == pytest.approx(expected, abs=5.1e-4) and len(expected) > 8
    assert shown["Section"][0] == "age: under 40 (30 cases)" and "good over constant" in set(shown["System"])


@needs_latex
@pytest.mark.parametrize("words", [["mine", *RENAMES], ["mine", "--by", "normal", *RENAMES], ["swept"]])
def test_a_table_compiles_alone_and_in_a_paper(run, tmp_path, words):
    (tmp_path / "alone.tex").write_text(table(run, *words))
    body = rf"\input{{alone}}\input{{{run}/results/metrics/{words[0]}.tex}}The end."
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(rf"{start}{body}\end{{document}}")
    for name in "alone", "paper":
        subprocess.run(["pdflatex", "-halt-on-error", name], cwd=tmp_path, check=True, capture_output=True, input=b"")
        text = subprocess.check_output(["pdftotext", f"{name}.pdf", "-"], cwd=tmp_path, text=True)
        assert "Table 1" in text and ("The end." in text) == (name == "paper")
        assert words == ["swept"] or ("[a]* 5% & $x" in text and r"#\input{no}" in text and "[U+80F8]" in text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("table mine --metrics meteor", "`meteor`, which was not scored"),
        ("table mine --rename nobody=x", "OLD is one of: constant, random"),
        ("table mine --by sex", "There are: normal, age"),
        ("table swept --by sex", "Name one of its points"),
        (f"figure mine --cases {SECRET}011.png,{SECRET}001.png --out f.pdf", "Id 2 of --cases"),
        (f"figure mine --cases {SECRET}011.png --out f.doc", "must end in .pdf"),
        (f"figure mine --cases {SECRET}011.png --systems nobody --out f.pdf", "no system `nobody`"),
        ("trace mine --supplement results", "is not empty"),
    ],
)
def test_a_mistake_is_named(run, words, message):
    said = call_here(run, *words.split(), check=False).said
    assert message in said and SECRET not in said


@pytest.mark.parametrize("kind", ["pdf", "svg", "png"])
def test_only_its_owner_can_read_a_figure(run, tmp_path, kind):
    out = tmp_path / f"cases.{kind}"
    call_here(
        run, "figure", "mine", "--cases", f"{SECRET}011.png,{SECRET}012.png", "--out", out, "--rename", r"good=$\frac$"
    )
    assert out.stat().st_mode & 0o777 == 0o600 and f"{SECRET}011".encode() not in out.read_bytes()
    if kind == "png":
        assert Image.open(out).width > 2000
    if kind == "svg":
        assert out.read_text().count("<image") == 2 and all(word in out.read_text() for word in ("poor", "Case 2"))


def test_a_figure_marks_findings_that_are_right_wrong_on_the_wrong_side_and_missed():
    reference = "Cardiomegaly. Small left pleural effusion. Rib fracture. No pneumothorax."
    runs = marked("Cardiomegaly. Right effusion. Pneumothorax. No edema.", reference, chest=True)
    assert [run for run in runs if run[1]] == [
        *[("Cardiomegaly", "right"), ("effusion", "wrong"), ("Pneumothorax", "wrong")],
        (" [missed: fracture]", "aside"),
    ]
    for draft in "Right effusion.", "Left pacemaker. Right PICC.":
        assert marked(draft, "Left effusion. Right effusion. Left pacemaker.", chest=True)[1][1] == "right"
    assert marked("Cardiomegaly.", reference, chest=False) == [("Cardiomegaly.", "")]


@needs_latex
def test_a_long_table_loses_no_row(tmp_path):
    lines = [Line(str(n), [f"system{n}x"], [Entry("0.500")]) for n in range(130)]
    long = PaperTable(["System"], ["Score"], [("First", lines[:100]), ("Second", lines[100:])], "Caption.", ["Beware."])
    (tmp_path / "long.tex").write_text(as_latex(long, "long", []))
    subprocess.run(["pdflatex", "-halt-on-error", "long"], cwd=tmp_path, check=True, capture_output=True)
    text = subprocess.check_output(["pdftotext", "long.pdf", "-"], cwd=tmp_path, text=True)
    assert all(word in text for word in ["Beware.", *(line.labels[0] for line in lines)]) and "Table 2" not in text


def test_a_figure_refuses_an_image_that_has_changed(run, tmp_path):
    first = json.loads((run / "results/generations/mine/exclude-patient/constant.jsonl").read_text().splitlines()[0])
    with mock.patch("likecase.core.hashing._hash_if_readable", return_value="other"):
        said = call_here(run, "figure", "mine", "--cases", first["case_id"], "--out", tmp_path / "f.png", check=False)
    assert "has changed" in said.stderr


def test_wrapping_loses_no_word_and_breaks_a_long_one():
    text = "model/zero-shot/rag and " + "x" * 90
    lines = ["".join(part for part, _ in line) for line in wrap([(text, "")], 60)]
    assert "".join(lines) == text and max(map(len, lines)) < 20


def supplement(run, experiment, out):
    call_here(run, "trace", experiment, "--supplement", out)
    return out


def side_by_side(run, experiment, name, recomputed):
    """A table of the run, with the recomputed numbers in the columns that end in `_again`."""
    point, _, file = name.rpartition("/")
    path = f"{experiment}.csv" if file == "metrics.csv" else f"{experiment}/{file}"
    stored = pd.read_csv(run / "results/metrics" / path).query("protocol != 'unknown'")
    if point:
        drafts, seed = re.fullmatch(r"imported.own=\((.)\),seed=(.)", point).groups()
        own = stored["imported.own"].str.contains("poor" if drafts == "1" else "good")
        stored = stored[own & (stored["seed"] == int(seed)) & ~stored["system"].str.contains("=")]
    elif experiment == "swept":
        stored = stored[stored["system"].str.contains("=")]
    keys = list(recomputed.filter(["subgroup", "level", "other_level", "system", "baseline", "protocol", "metric"]))
    both = stored.merge(recomputed, on=keys, suffixes=("", "_again"))
    assert len(both) == len(stored) == len(recomputed) > 0
    return both


@pytest.mark.parametrize(("experiment", "tables"), [("mine", 4), ("swept", 9)])
def test_in_their_first_order_the_supplements_cases_give_every_number_exactly(run, tmp_path, experiment, tables):
    counter = itertools.count()
    with mock.patch("likecase.provenance.supplement.secrets.token_hex", lambda _: f"{next(counter):05}"):
        found = recompute(supplement(run, experiment, tmp_path))
    assert len(found) == tables
    for name, recomputed in found.items():
        both = side_by_side(run, experiment, name, recomputed)
        for column in recomputed.filter(["value", "difference", "ci_low", "ci_high", "p", "p_holm", "significant"]):
            assert list(both[f"{column}_again"]) == pytest.approx(list(both[column]), abs=1e-8, nan_ok=True), name


def test_a_supplement_gives_the_numbers_and_not_who_they_are_of(run, tmp_path):
    first, second = (supplement(run, "mine", tmp_path / name) for name in "ab")
    both = side_by_side(run, "mine", "metrics.csv", recompute(first)["metrics.csv"]).dropna(subset="ci_low")
    assert list(both["value_again"]) == pytest.approx(list(both["value"]), abs=1e-9)
    for end in "ci_low", "ci_high":
        assert ((both[end] - both[f"{end}_again"]).abs() / (both["ci_high"] - both["ci_low"])).median() < 0.05
    cases, others = (pd.read_csv(folder / "cases.csv") for folder in (first, second))
    assert not {*cases["case"], *cases["group"]} & {*others["case"], *others["group"]}
    assert list(cases["by:age"]) != list(others["by:age"]) and set(cases["group"].value_counts()) == {2}
    # A reader needs none of our code for a mean.
    sums = pd.read_csv(first / "scores.csv").query("system == 'good'")[["rouge-l:1", "rouge-l:2"]].sum()
    assert sums.iloc[0] / sums.iloc[1] == pytest.approx(
        both.query("system == 'good' and metric == 'rouge-l'")["value"].item()
    )
    assert "60 cases, from 30 patients" in (first / "methods.md").read_text()
    config = yaml.safe_load((first / "config.yaml").read_text())
    assert list(config["experiments"]) == ["mine"] and config["experiments"]["mine"]["baselines"] == [
        "constant",
        "random",
    ]


@pytest.mark.parametrize("experiment", ["mine", "swept"])
def test_a_supplement_holds_no_text_id_or_path(run, tmp_path, experiment):
    files = [file for file in supplement(run, experiment, tmp_path).rglob("*") if file.is_file()]
    everything = "\n".join(f"{file.relative_to(tmp_path)}\n{file.read_text()}" for file in files)
    cases = pd.read_parquet(run / "results/cohorts/clinic/cases.parquet")
    assert [one for one in (SECRET, str(run), *some_reports(70, 0), *cases["image_hash"]) if one in everything] == []


def test_a_supplement_is_refused_if_a_metric_has_changed_since_the_table(run, tmp_path):
    with mock.patch("likecase.scoring.metrics.overlap._rouge_l", lambda *_: 0.5):
        said = call_here(run, "trace", "mine", "--supplement", tmp_path / "s", check=False).said
    assert "no longer give the table's rouge-l" in said and not (tmp_path / "s").exists()
