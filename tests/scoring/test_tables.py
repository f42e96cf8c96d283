import io

import pandas as pd
import pytest
from rich.console import Console

from likecase.config.scoring import Scoring
from likecase.core.files import write_json
from likecase.pages.index import SUMMARY, write_index
from likecase.pages.scores import describe_scores
from likecase.records import Neighbour
from likecase.records.store import Leaks
from likecase.scoring.score import score_systems
from likecase.scoring.tables.files import read_contrasts, read_metrics, terminal_table, write_tables
from likecase.scoring.tables.layout import format_cell
from likecase.scoring.tables.lineage import with_lineage
from likecase.scoring.tables.notes import table_notes
from tests.support.drafts import some_reports, system

REFERENCES, COPIED = some_reports(40, 0), some_reports(40, 1)


def written(folder, systems, synthetic=False, **settings):
    write_tables(score_systems(systems, Scoring(resamples=1000, **settings), synthetic=synthetic), folder)
    return (folder / "metrics.md").read_text(), (folder / "metrics.tex").read_text()


def shown(folder):
    console = Console(file=io.StringIO(), width=100)
    console.print(terminal_table(read_metrics(folder / "metrics.csv"), read_contrasts(folder / "contrasts.csv")))
    return console.file.getvalue()


def row_with(table, text):
    return next(line for line in table.splitlines() if text in line)


def test_a_chest_table_marks_gains_and_sets_published_figures_apart(tmp_path):
    systems = [
        system("copy", COPIED, REFERENCES),
        system("smolvlm/zero-shot/image-only", COPIED, REFERENCES, prompt="Describe.", cut_off=True),
        system("smolvlm/zero-shot/cemrag", REFERENCES, REFERENCES, prompt="Describe."),
    ]
    published = [{"source": "Paper", "scores": {"theirs": {"bleu-4": 0.0123, "chexbert-micro-f1-14": 0.5}}}]
    markdown, latex = written(tmp_path, systems, True, metrics=["bleu", "rouge", "findings"], published=published)
    metrics = read_metrics(tmp_path / "metrics.csv")
    assert list(metrics.columns[:7]) == ["system", "protocol", "metric", "value", "ci_low", "ci_high", "n"]
    assert list(metrics.loc[metrics["metric"] == "cut-off-share", "value"]) == [0, 1, 0]
    assert list(metrics.iloc[-1][["system", "protocol", "tokenisation"]]) == ["Paper: theirs", "unknown", "unknown"]
    assert len(pd.read_csv(tmp_path / "labels.csv")) == 3 * 14
    assert "1.000<sup>1,2</sup>" in row_with(markdown, "CEMRAG")
    assert "<sup>" not in row_with(markdown, "Image-only")
    assert "0.012" in row_with(markdown, "theirs")
    assert r"\textsuperscript{1,2}" in row_with(latex, "CEMRAG")
    for table in (markdown, latex, shown(tmp_path)):
        assert "Synthetic data" in table
        assert "unknown" in table
        assert "chexbert" not in table.lower()
    assert "smolvlm/zero-shot/image-only" in shown(tmp_path)
    assert "[1.000, 1.000]" not in shown(tmp_path)


def test_two_protocols_stand_side_by_side_with_their_leaks(tmp_path):
    systems = []
    for protocol, leaks in (("exclude-patient", 0), ("exclude-image", 10)):
        copy = system("copy@uni", REFERENCES[:leaks] + COPIED[leaks:], REFERENCES, protocol)
        for index, draft in enumerate(copy):
            draft.neighbours = [Neighbour(case_id="x", score=1, text=draft.text, leaked=index < leaks)]
        systems += [copy, system("vlm/zero-shot/caption", COPIED, REFERENCES, protocol)]
    markdown, _ = written(tmp_path, systems, metrics=["rouge"])
    header, row = (row_with(markdown, text).split(" | ") for text in ("Method", "copy via uni"))
    cells = dict(zip((title.strip(" |") for title in header), row, strict=True))
    assert cells["Sibling retrieved (exclude-image)"].startswith("0.250")
    assert cells["Sibling retrieved (exclude-patient)"].startswith("0.000")
    assert cells["Difference from row 2 (exclude-patient)"].startswith("+0.000")
    assert cells["Difference from row 2 (exclude-image)"].startswith("+0.1")
    assert "10 of 40" in markdown
    assert not (tmp_path / "labels.csv").exists()


def test_a_users_names_stay_text(tmp_path):
    markdown, latex = written(tmp_path, [system("=1|[/b]<i>\\input{x}_%\x1b[2J\n&", COPIED, REFERENCES)])
    assert r"=1\|\[/b\]\<i\>\\input{x}\_%" in markdown
    assert r"=1\textbar{}[/b]\textless{}i\textgreater{}\textbackslash{}input\{x\}\_\%" in latex
    assert pd.read_csv(tmp_path / "metrics.csv")["system"][0].startswith("'=1")
    assert "[/b]" in shown(tmp_path)
    assert "\x1b" not in markdown + latex + shown(tmp_path)


@pytest.mark.parametrize("name", ["007", "NA"])
def test_one_case_gives_a_table_that_says_why_it_has_no_intervals(tmp_path, name):
    markdown, _ = written(tmp_path, [system(name, COPIED[:1], REFERENCES[:1])])
    assert "No intervals" in markdown
    assert name in shown(tmp_path)
    assert "nan" not in markdown + shown(tmp_path)


def front_page(folder):
    scores = describe_scores(folder)
    facts = {"name": "e", "synthetic": False, "datasets": ["d"], "cases": 40, "systems": 3}
    write_json(folder / SUMMARY, facts | {"plots": scores["headline"], "notes": scores["notes"]})
    write_index([folder], folder)
    return (folder / "index.html").read_text()


def test_a_baseline_that_wins_is_marked_everywhere(tmp_path):
    drafts = {"random": some_reports(40, 2), "copy": REFERENCES, "m/zero-shot/rag": COPIED}
    systems = [system(name, texts, REFERENCES) for name, texts in drafts.items()]
    markdown, latex = written(tmp_path, systems, metrics=["rouge"])
    assert "**1.000<sup>1,3</sup>**" in row_with(markdown, "| copy")
    assert r"\textbf{1.000\textsuperscript{1,3}}" in row_with(latex, "& copy")
    assert "1.000¹˒³" in row_with(shown(tmp_path), "copy")
    assert "<strong>1.000</strong><sup>1,3</sup>" in front_page(tmp_path)
    for table in (markdown.replace("\\*", "*"), latex, shown(tmp_path), front_page(tmp_path)):
        assert table.count("best*") == 2
        assert "Not every pair was tested." in " ".join(table.split())
    for table in markdown, latex:
        assert "row 2 against 1; row 3 against 2;" in table and "No other pair was tested." in table


def test_four_lines_come_first_then_the_warnings_and_the_rest_is_one_step_away(tmp_path):
    names = ["copy", "copy-prior", "theirs", *(f"m/zero-shot/own-{number}" for number in range(9))]
    systems = [system(name, some_reports(40, seed), REFERENCES) for seed, name in enumerate(names)]
    for place, draft in enumerate(systems[1]):
        draft.fields, draft.unlike_archive = {"prior_report": "Earlier." * (place < 7)}, place < 2
    leaks = {name: Leaks(3 * (name == "copy"), 0, name == "theirs") for name in names}
    scores = score_systems(systems, Scoring(resamples=200, metrics=["rouge", "findings"]))
    scores = with_lineage(scores, {"split": "val", "scored": "d", "searched": "d"}, leaks, systems)
    write_tables(scores, tmp_path)
    notes = table_notes(scores.metrics, scores.contrasts)
    assert len(notes.key) == 4 and max(map(len, notes.key)) < 130 and len(notes.warnings) == 2
    markdown, folded = (tmp_path / "metrics.md").read_text().split("<details>")
    latex = (tmp_path / "metrics.tex").read_text()
    needed = ["validation split", "3 of 40 cases leaked", "previous report: copy-prior", "not checked: theirs"]
    further = ["2 of 40 cases, the image is unlike", "rule-based labeler", "Tested: row", "as detected: English"]
    for in_view in markdown, row_with(latex, r"\caption"), " ".join(shown(tmp_path).split()):
        assert [fact for fact in needed + further if fact in in_view] == needed
    assert all(fact in folded and row_with(latex, fact).startswith("% ") for fact in further)


@pytest.mark.parametrize(
    ("leader", "contrasts", "label"),
    [
        (REFERENCES, None, r"best\*"),
        ([*REFERENCES[:2], *COPIED[2:]], None, "best (n.s.)"),
        (COPIED, None, "best (tie)"),
        (REFERENCES, [{"system": "a", "baseline": "mute"}], "best (untested)"),
    ],
)
def test_the_best_score_says_whether_its_lead_is_significant(tmp_path, leader, contrasts, label):
    drafts = {"mute": [""] * 40, "a": leader, "b": COPIED}
    systems = [system(name, texts, REFERENCES) for name, texts in drafts.items()]
    markdown, _ = written(tmp_path, systems, metrics=["rouge"], contrasts=contrasts)
    assert label in row_with(markdown, "| a |")
    assert ("best" in row_with(markdown, "| b |")) == ("tie" in label)
    assert "best" not in row_with(markdown, "| mute |")


def test_the_notes_give_the_language_and_why_intervals_are_missing(tmp_path):
    markdown, _ = written(tmp_path, [system("a", COPIED, REFERENCES)], metrics=["bleu", "findings"])
    assert "as detected: English." in markdown
    assert "Domain of the references: chest, since 100% of the texts are about the chest." in markdown
    assert "BLEU needs 100 groups; macro-F1 needs each of its labels in 5" in markdown


def test_a_table_from_before_languages_were_recorded_still_opens(tmp_path):
    written(tmp_path, [system("a", COPIED, REFERENCES), system("copy", REFERENCES, REFERENCES)])
    pd.read_csv(tmp_path / "metrics.csv").iloc[:, :12].to_csv(tmp_path / "metrics.csv", index=False)
    assert "best*" in shown(tmp_path)
    assert "Language" not in shown(tmp_path)


def test_a_control_is_told_from_its_system(tmp_path):
    names = ["m/sft/rag@uni", "m/sft/rag@uni+shuffled"]
    markdown, _ = written(tmp_path, [system(name, COPIED, REFERENCES) for name in names], metrics=["rouge"])
    assert "| + RAG via uni |" in markdown and "| + RAG via uni+shuffled |" in markdown


def test_a_narrow_interval_is_not_rounded_to_nothing():
    assert format_cell({"value": 1, "ci_low": 0.99963, "ci_high": 1}).interval == "[0.9996, 1.0000]"
