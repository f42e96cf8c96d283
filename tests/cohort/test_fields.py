import pandas as pd
import pytest

from likecase.baselines.imported import import_drafts
from likecase.cohort.build import build_cohort
from likecase.cohort.fields import field_digests, read_field, read_fields
from likecase.cohort.phantoms.chest import draw_chest
from likecase.cohort.store import read_cases
from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from tests.support.trees import table_rows, write_table


def built(folder, root, split_seed=None, **entry):
    (out := folder / "out").mkdir(exist_ok=True)
    options = {"memo": folder / "memo.json", "cache": folder, "workers": 1, "split_seed": split_seed}
    build_cohort(Dataset(**entry), root, out, **options)
    return out


def from_table(folder, rows, **entry):
    write_table(folder / "clinic", rows)
    return built(folder, folder / "clinic/cases.csv", format="table", path="clinic/cases.csv", **entry)


@pytest.mark.parametrize(
    ("report", "indication"),
    [
        ("INDICATION: Cough,\n and fever.\n\nFINDINGS: Clear.", "Cough, and fever."),
        ("HISTORY: Fall.\nREASON FOR EXAM: Rib fracture?\nCOMPARISON: None.\nFINDINGS: Clear.", "Fall. Rib fracture?"),
        ("CLINICAL HISTORY: Dyspnoea.\n \n The heart is enlarged.\n\nIMPRESSION: Cardiomegaly.", "Dyspnoea."),
        ("FINDINGS: Clear.\nIMPRESSION: Normal.", ""),
    ],
)
def test_the_indication_is_read_and_nothing_after_it(report, indication):
    assert read_fields(report)["indication"] == indication


def test_a_field_may_be_any_column_but_the_text(tmp_path):
    rows = [row | {"Clinical History": "NA" if n else "cough"} for n, row in enumerate(table_rows(4))]
    out = from_table(
        tmp_path,
        rows,
        fields={"why": "clinical_history", "who": "patient_id"},
        where={"Clinical History": ["cough", "NA"]},
    )
    assert sorted(read_field(out, "why").values()) == ["", "", "", "cough"]
    assert sorted(read_field(out, "who").values()) == sorted(read_cases(out)["patient_id"])
    with pytest.raises(UserError, match="`answer` is the text"):
        from_table(tmp_path, rows, fields={"answer": "TEXT"})


def test_a_copy_of_the_text_is_refused_and_a_stray_one_blanked(tmp_path):
    rows = [row | {"whole": f"FINDINGS: {row['text'].upper()}", "note": "fever"} for row in table_rows(4)]
    rows[0]["note"] = rows[0]["whole"]
    with pytest.raises(UserError, match="`whole` holds the text"):
        from_table(tmp_path, rows, fields={"whole": "whole"})
    assert sorted(read_field(from_table(tmp_path, rows, fields={"note": "note"}), "note").values()) == [
        "",
        *["fever"] * 3,
    ]


def test_a_field_that_is_most_of_the_text_is_refused_and_a_smaller_part_named(tmp_path, caplog):
    parts = {"body": "The heart is enlarged and the left base is opaque.", "end": "No acute disease.", "side": "left"}
    rows = [row | parts | {"text": f"{parts['body']} {parts['end']}"} for row in table_rows(4)]
    with pytest.raises(UserError, match="`body` holds the text"):
        from_table(tmp_path, rows, fields={"body": "body"})
    from_table(tmp_path, rows, fields={"end": "end", "side": "side"})
    assert "`end` is a part of the text to be drafted in 4 cases" in caplog.text and "`side`" not in caplog.text


@pytest.mark.parametrize(
    "form",
    [
        "HISTORY: Cough. FINDINGS: {0}. {1}. IMPRESSION: {2}.",
        "{2}. {1}. {0}.",
        "Cough. {0}. {1}. No rib fract",
        "Cough. {1}. Small left pleural eff",
        "Cough. Small left sided pleural effusion; {2}; {1}",
    ],
)
def test_the_text_under_headers_reordered_or_cut_short_counts_as_a_copy(tmp_path, form):
    sentences = "Small left pleural effusion", "No pneumothorax", "No rib fracture"
    rows = [
        row | {"text": ". ".join(sentences), "all": form.format(*sentences), "one": "Fall"} for row in table_rows(3)
    ]
    rows[0]["one"] = rows[0]["all"]
    with pytest.raises(UserError, match="`all` holds the text"):
        from_table(tmp_path, rows, fields={"all": "all"})
    assert list(read_field(from_table(tmp_path, rows, fields={"one": "one"}), "one").values()) == ["", "Fall", "Fall"]


def test_an_indication_may_name_what_a_short_report_finds_or_denies(tmp_path, caplog):
    asked = {"No pneumothorax.": "Evaluate for pneumothorax.", "Small pleural effusion.": "Known pleural effusion."}
    rows = [row | {"text": text, "why": asked[text]} for row, text in zip(table_rows(2), asked, strict=True)]
    assert list(read_field(from_table(tmp_path, rows, fields={"why": "why"}), "why").values()) == list(asked.values())
    assert "`why`" not in caplog.text


def test_a_corrected_test_case_leaves_the_trained_part_of_a_field(tmp_path):
    rows = [
        row | {"split": split, "note": "a"} for row, split in zip(table_rows(3), ["train", "val", "test"], strict=True)
    ]
    digests = []
    for rows[2]["note"] in "ab":
        out = from_table(tmp_path, rows, fields={"note": "note"})
        digests.append(field_digests(out, read_cases(out)))
    assert {part for part in digests[0] if digests[0][part] != digests[1][part]} == {"all note"}


def test_phantoms_have_indications_and_can_be_split_anew(tmp_path):
    (tmp_path / "raw").mkdir()
    draw_chest(tmp_path / "raw", 8, 0)
    given = read_cases(out := built(tmp_path, tmp_path / "raw", format="mimic", phantoms=8))["split"].tolist()
    assert all(value.startswith("___ year old patient. ") for value in read_field(out, "indication").values())
    assert read_cases(built(tmp_path, tmp_path / "raw", 1, format="mimic", phantoms=8))["split"].tolist() != given
    assert read_cases(built(tmp_path, tmp_path / "raw", 1, format="mimic", path="raw"))["split"].tolist() == given


def test_imported_ids_may_be_respelt_only_where_that_is_unambiguous():
    ids = pd.Series(["0012", "7", "07"])
    queries = pd.DataFrame({"case_id": ids, "group_id": ids, "image": "", "image_hash": "", "text": ""})
    found = import_drafts(queries, {"12": "a", "7.0": "b", "07": "c"}, ids, "theirs.csv")
    assert [(draft.text, draft.missing) for draft in found] == [("a", False), ("", True), ("c", False)]
    with pytest.raises(UserError, match="no draft for any case"):
        import_drafts(queries, {"x": "a"}, ids, "theirs.csv")
    with pytest.raises(UserError, match="another split"):
        import_drafts(queries[1:], {"12": "a"}, ids, "theirs.csv")
