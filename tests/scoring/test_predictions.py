import json
import os
from pathlib import Path

import pandas as pd
import pytest
import typer
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge
from typer.testing import CliRunner

from likecase.cli.score import score
from likecase.core.errors import UserError
from likecase.scoring.predictions import read_predictions, read_texts

TEXTS = {"7": '"Bat wing" edema, left.', "3": "", "5": "Clear lungs."}
REFERENCES = {"7": "Edema.", "3": "No effusion.", "5": "The lungs are clear."}
PAIRS = [(TEXTS[case], REFERENCES[case]) for case in TEXTS]


def llava(texts):
    rest = {"prompt": "Describe.", "answer_id": "x", "model_id": "llava", "metadata": {}}
    return "".join(json.dumps({"question_id": int(case), "text": text, **rest}) + "\n" for case, text in texts.items())


def coco_results(texts):
    return [{"id": n, "image_id": int(case), "caption": text} for n, (case, text) in enumerate(texts.items())]


LAYOUTS = {
    "coco.json": lambda texts: json.dumps({case: [text] for case, text in texts.items()}, indent=2),
    "keyed.json": json.dumps,
    "results.json": lambda texts: json.dumps(coco_results(texts)),
    "annotations.json": lambda texts: json.dumps({"images": [], "annotations": coco_results(texts)}),
    "strings.json": lambda texts: json.dumps(list(texts.values())),
    "lines.txt": lambda texts: "".join(f"{text}\r\n" for text in texts.values()),
    "column.csv": lambda texts: pd.Series(texts).to_csv(index=False, header=False),
    "named.csv": lambda texts: pd.Series(texts, name="Caption").to_csv(index=False),
    "records.json": lambda texts: json.dumps([{"text": text, "system": "m"} for text in texts.values()]),
    "table.txt": lambda texts: "Title\nID\tText\n" + "".join(f"{case}\t{text}\n" for case, text in texts.items()),
}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode())
    return Path(name)


def scores(*words):
    app = typer.Typer()
    app.command()(score)
    rows = json.loads(CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False).stdout)
    return {(row["system"], row["metric"]): row["value"] for row in rows}


@pytest.mark.parametrize("references", LAYOUTS)
@pytest.mark.parametrize("predictions", [*LAYOUTS, "llava.jsonl"])
def test_any_layout_is_scored_against_any_other(predictions, references):
    mine = write(predictions, LAYOUTS.get(predictions, llava)(TEXTS))
    [drafts] = read_predictions([mine], write(f"truth/{references}", LAYOUTS[references](REFERENCES)))
    assert [(draft.text, draft.reference) for draft in drafts] == PAIRS


def test_cases_are_paired_by_id_and_take_the_references_patients():
    truth = write("truth.csv", "case_id,MRN,text\n3,01,No effusion.\n5,1,The lungs are clear.\n7,2,Edema.\n")
    [drafts] = read_predictions([write("a.jsonl", llava(TEXTS))], truth)
    assert [(draft.text, draft.reference) for draft in drafts] == PAIRS
    assert [draft.group_id for draft in drafts] == ["2", "1", "1"]


def test_each_file_is_a_system_even_if_their_names_are_alike():
    truth = write("truth.json", json.dumps(REFERENCES))
    files = write("old/out.json", json.dumps(dict.fromkeys(TEXTS, ""))), write("new/out.json", json.dumps(REFERENCES))
    found = scores(*files, "--references", truth)
    assert (found["old/out.json", "rouge-l"], found["new/out.json", "rouge-l"]) == (0, 1)


def test_columns_and_encoding():
    Path("a.csv").write_bytes("uid,text,Pred\n1,Cœur normal.,Cœur normal.\n2,Normal.,\n".encode("cp1252"))
    found = scores("a.csv", "--columns", "case_id=uid, text=pred,reference=text", "--encoding", "cp1252")
    assert found["a", "rouge-l"] == 0.5


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("a.txt", "One.\nTwo.\n", [], "2 texts for 3 references"),
        ("a.txt", "uid\tpred\n7\tOne.\n3\tTwo.\n", [], "--columns text=NAME"),
        ("a.csv", "uid,text\n3,One.\n7,Two.\n5,Three.\n", [], "`uid` and their .* look like ids and differ"),
        ("a.csv", "study_id,text\n3,One.\n7,Two.\n5,Three.\n", [], "look like ids and differ"),
        ("a.csv", "7,One.\n3,Two.\n5,Three.\n", [], "add a first row"),
        ("a.csv", "7;One.\n3;Two.\n5;Three.\n", [], "add a first row"),
        ("a.csv", "Report Impression\nOne.\nTwo.\n", [], "If it has a header"),
        ("a.csv", "0\nOne.\nTwo.\n", [], "If it has a header"),
        ("a.csv", "text\nOne.\nTwo.\n", [], "2 texts for 3 references"),
        ("a.json", json.dumps(TEXTS | {"5": "['One here.', 'Two here.']"}), [], "several texts in one cell"),
        ("a.json", '{"7": "a", "3": "b"}', [], "no prediction for 5"),
        ("a.json", json.dumps(TEXTS | {"9": "a"}), [], "no reference for 9"),
        ("a.json", json.dumps(TEXTS | {"5": ["a", "b"]}), [], "row 3: `text` holds a list"),
        ("a.csv", "id,pred\n7,a\n", [], "--columns text=NAME"),
        ("a.json", json.dumps(TEXTS), ["--columns", "text=perd"], "no file has such a column"),
        ("a.json", json.dumps(TEXTS), ["--columns", "pred=text"], "cannot map `pred`"),
        ("a.json", json.dumps(TEXTS), ["--columns", "pred"], "OURS=YOURS"),
    ],
)
def test_refusals(name, text, options, cause):
    with pytest.raises(UserError, match=cause):
        scores(write(name, text), "--references", write("truth.json", json.dumps(REFERENCES)), *options)


def test_a_question_is_not_taken_for_the_reference():
    mine, truth = write("a.jsonl", llava({"7": "Edema."})), Path("questions.jsonl")
    truth.write_text(json.dumps({"question_id": 7, "text": "Describe.", "answer": "Edema."}))
    with pytest.raises(UserError, match="--columns reference=NAME"):
        scores(mine, "--references", truth)
    assert scores(mine, "--references", truth, "--columns", "reference=answer")["a", "rouge-l"] == 1


@pytest.mark.parametrize("gap", ["\n\n", " \n", "\r\n", "\t", "  "])
def test_tokenised_text_scores_as_in_pycocoevalcap_whatever_its_spaces(gap):
    texts, references = {"a": [f"lungs are clear  .{gap}no effusion ."]}, {"a": ["lungs are clear . no effusion ."]}
    found = scores(write("a.json", json.dumps(texts)), "--references", write("b.json", json.dumps(references)))
    assert found["a", "rouge-l"] == pytest.approx(Rouge().compute_score(references, texts)[0], abs=1e-9)
    assert found["a", "bleu-4"] == pytest.approx(Bleu().compute_score(references, texts, verbose=0)[0][3], abs=1e-9)


def test_published_coco_scores_are_reproduced_from_their_files():
    folder = Path(os.environ.get("LIKECASE_TEST_DATA", "absent"), "reference")
    if not (folder / "coco_scores.json").exists():
        pytest.skip("LIKECASE_TEST_DATA has no reference/coco_scores.json")
    files = folder / "coco_predictions.json", "--references", folder / "coco_references.json"
    found = {metric: value for (_, metric), value in scores(*files, "--metrics", "bleu,rouge,cider").items()}
    found |= {"b4-rouge": found["bleu-4"] + found["rouge-l"], "unique-outputs": found["distinct-share"] * 382}
    for name, published in json.loads((folder / "coco_scores.json").read_text()).items():
        assert found[name.lower().replace("_", "-")] == pytest.approx(published, abs=1e-9)


def table_of(folder, name, **columns):
    pd.DataFrame(columns).to_csv(folder / name, index=False)
    return folder / name


def test_two_columns_that_could_be_the_prediction_are_refused(tmp_path):
    path = table_of(tmp_path, "p.csv", id=[1], text=["Describe."], prediction=["Clear."], reference=["Clear."])
    with pytest.raises(UserError, match="--columns text=NAME"):
        read_predictions([path])
    assert read_predictions([path], columns={"text": "prediction"})[0][0].text == "Clear."


def test_files_are_joined_on_the_id_that_both_have(tmp_path):
    path = table_of(tmp_path, "p.csv", question_id=[0, 1], image_id=[1, 0], text=["b", "a"])
    (drafts,) = read_predictions([path], table_of(tmp_path, "r.csv", image_id=[0, 1], reference=["a", "b"]))
    assert [draft.reference for draft in drafts] == ["b", "a"]


@pytest.mark.parametrize("column", ["patient_id", "deid_patient_id", "AnonPatientID", "Patient Name"])
def test_the_coarsest_patient_column_groups_the_cases(tmp_path, column):
    columns = {"id": [1, 2], "group_id": [1, 2], "text": ["a", "b"], "reference": ["a", "b"]}
    (drafts,) = read_predictions([table_of(tmp_path, "p.csv", **columns, **{column: ["p", "p"]})])
    assert [draft.group_id for draft in drafts] == ["p", "p"]
    with pytest.raises(UserError, match="is blank"):
        read_predictions([table_of(tmp_path, "p.csv", **columns, **{column: ["NA", "NA"]})])


def test_studies_group_the_cases_only_where_no_patient_is_named(tmp_path):
    columns = {"id": [1, 2, 3, 4], "text": ["a"] * 4, "reference": ["a"] * 4, "Study ID": ["3", "03", "", ""]}
    remarks = []
    (drafts,) = read_predictions([table_of(tmp_path, "p.csv", **columns)], remark=remarks.append)
    assert list(pd.factorize(pd.Series([draft.group_id for draft in drafts]))[0]) == [0, 0, 1, 2]
    (drafts,) = read_predictions([table_of(tmp_path, "p.csv", **columns, patient=list("abcd"))], remark=remarks.append)
    assert [draft.group_id for draft in drafts] == list("abcd")
    assert ["grouped by study" in remark for remark in remarks] == [True]


@pytest.mark.parametrize("layout", ["coco.json", "keyed.json", "results.json", "annotations.json", "table.txt"])
def test_texts_are_read_by_id_without_references(layout):
    assert read_texts(write(layout, LAYOUTS[layout](TEXTS))) == TEXTS


def test_texts_are_read_under_other_names_whatever_the_other_columns_hold():
    Path("a.csv").write_bytes("uid,id,patient_id,pred\n007,1,,é\n".encode("cp1252"))
    assert read_texts(Path("a.csv"), {"case_id": "uid", "text": "pred"}, "cp1252") == {"007": "é"}


@pytest.mark.parametrize(
    ("name", "text", "columns", "cause"),
    [
        ("a.csv", "id,text\n7,a\n7,b\n7,c\n", None, "several texts for 7\\."),
        ("a.json", '{"7": "a", "7": "b"}', None, "one key twice"),
        ("a.txt", "Clear.\nEdema.\n", None, "no column `case_id`"),
        ("a.csv", "id,text\n7,a\n", {"text": "pred"}, "no column `pred`"),
        ("a.csv", "id,text,prediction\n7,a,b\n", None, "both `text` and `prediction`"),
        ("a.csv", "id,text\n7,a\n", {"reference": "text"}, "cannot map `reference`"),
    ],
)
def test_texts_that_cannot_be_matched_to_cases_are_refused(name, text, columns, cause):
    with pytest.raises(UserError, match=cause):
        read_texts(write(name, text), columns)


def test_a_table_without_ids_holds_its_pairs_for_each_system():
    rows = [{"pred": text, "ref": truth, "system": system} for text, truth in PAIRS for system in "ab"]
    path, columns = write("a.json", json.dumps(rows)), {"text": "pred", "reference": "ref"}
    for references in None, write("truth.txt", LAYOUTS["lines.txt"](REFERENCES)):
        first, second = read_predictions([path], references, columns)
        assert [(draft.text, draft.reference) for draft in second] == PAIRS
        assert [draft.case_id for draft in first] == [draft.case_id for draft in second]


def test_ids_of_another_name_are_no_obstacle_where_they_stand_in_the_same_order(tmp_path):
    path, remarks = table_of(tmp_path, "p.csv", uid=list(TEXTS), text=list(TEXTS.values())), []
    [drafts] = read_predictions([path], write("truth.json", json.dumps(REFERENCES)), remark=remarks.append)
    assert [(draft.text, draft.reference) for draft in drafts] == PAIRS
    assert remarks == ["The texts of p were paired with the references in order, since a file has no ids."]


WRAPPERS = {
    "start or end marks": [
        "```markdown\n{}\n```",
        "startseq {} endseq",
        "<s> {}</s><pad><pad>",
        "[CLS] {} [SEP]",
        "<START> {}<|im_end|>",
    ],
    "a Python list's brackets": ["[{!r}]", "({!r},)"],
    "an echoed prompt": [
        "<s>[INST] Any pneumothorax? [/INST] {}",
        "A chat. USER: <image>\nAny mass? ASSISTANT: Clear. USER: And here? ASSISTANT: {}",
        "system\nBe brief.\nuser\nAny mass?\nassistant\n{}",
        "<start_of_turn>user\nAny mass?<end_of_turn>\n<start_of_turn>model\n{}",
        "You are a radiologist. Describe any pneumothorax.\nAnswer: {}",
    ],
    "thoughts": [
        "<think>A mass?</think>\n{}",
        "A mass?</think>{}",
        "<unused94>thought\nA mass?<unused95>{}",
        "<|channel|>analysis<|message|>A mass?<|end|><|start|>assistant<|channel|>final<|message|>{}",
    ],
}


@pytest.mark.parametrize(("kind", "wrapper"), [(kind, one) for kind, some in WRAPPERS.items() for one in some])
def test_wrappers_are_removed_with_a_remark_from_scored_and_imported_texts(tmp_path, caplog, kind, wrapper):
    wrapped, remarks = [wrapper.format(text) for text in TEXTS.values()], []
    path = table_of(tmp_path, "p.csv", id=list(TEXTS), text=wrapped, reference=list(REFERENCES.values()))
    [drafts] = read_predictions([path], remark=remarks.append)
    assert [(draft.text, draft.reference) for draft in drafts] == PAIRS
    assert remarks == [f"Removed from the 3 texts of p before scoring: {kind} from 3."]
    assert read_texts(path) == TEXTS
    assert f"{kind} from 3" in caplog.text


def test_nested_wrappers_leave_the_scores_of_the_plain_texts():
    texts = {case: str([f"<s>[INST] Go. [/INST]<think>Mass?</think>{text}</s>"]) for case, text in TEXTS.items()}
    truths = {case: str(["<start>", *text.split(), "<end>"]) for case, text in REFERENCES.items()}
    plain = scores(write("a.json", json.dumps(TEXTS)), "--references", write("b.json", json.dumps(REFERENCES)))
    assert scores(write("a.json", json.dumps(texts)), "--references", write("b.json", json.dumps(truths))) == plain


def test_a_files_own_prompts_are_removed_and_a_thought_without_an_end_leaves_nothing(tmp_path):
    texts = ["Cough. Report: Clear lungs.", "Edema.", "<think>Is there a"]
    path = table_of(tmp_path, "p.csv", id=[1, 2, 3], prompt=["<image>\nCough. Report:", "Fever.", ""], text=texts)
    assert list(read_texts(path).values()) == ["Clear lungs.", "Edema.", ""]


@pytest.mark.parametrize(
    "text",
    [
        "The lungs are clear. No effusion.",
        "A <5 mm <unk> near the end of [**Name**]'s tube.",
        "Drain placed. Assistant: Dr. Doe.",
        "('Bat wing' edema) and ('Kerley lines')",
        "Findings: what may be a scar.",
    ],
)
def test_a_report_is_not_taken_for_a_wrapper_even_if_all_cases_have_it(tmp_path, text):
    remarks, path = [], table_of(tmp_path, "p.csv", id=[1, 2], text=[text] * 2, reference=[text] * 2)
    [drafts] = read_predictions([path], remark=remarks.append)
    assert (drafts[0].text, drafts[0].reference, remarks) == (text, text, [])
