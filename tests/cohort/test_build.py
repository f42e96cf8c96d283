import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse.csgraph import connected_components

from likecase.cohort.splits import draw_split, join_groups
from likecase.cohort.store import select_cases
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from tests.support.dicoms import write_dicom
from tests.support.trees import cohort, table_rows, write_table


def build(tmp_path, rows, **options):
    return cohort(write_table(tmp_path, rows), tmp_path, format="table", **options)


def test_cases_are_sorted_strings(tmp_path):
    cases = build(tmp_path, table_rows(8)[::-1]).cases
    assert list(cases) == ["case_id", "patient_id", "study_id", "group_id", "image", "image_hash", "text", "split"]
    assert list(cases["patient_id"]) == [f"{n:03}" for n in range(8)]
    assert cases.loc[7, "image_hash"] == hash_file(tmp_path / "images/007-0.png")
    assert all(isinstance(value, str) and value for value in cases.to_numpy().ravel())


def test_adding_cases_moves_nobody(tmp_path):
    few, many = build(tmp_path, table_rows(30)).cases, build(tmp_path, table_rows(60, each=2)).cases
    assert set(zip(few["patient_id"], few["split"], strict=True)) < set(
        zip(many["patient_id"], many["split"], strict=True)
    )
    assert many.groupby("patient_id")["split"].nunique().max() == 1
    assert list(build(tmp_path, table_rows(30), seed=1).cases["split"]) != list(few["split"])


def test_split_shares():
    counts = Counter(draw_split(0, str(n)) for n in range(10_000))
    assert [counts[split] for split in ("train", "val", "test")] == pytest.approx([8000, 1000, 1000], abs=120)


@given(st.lists(st.tuples(*[st.sampled_from("abcdefgh")] * 3), min_size=1, max_size=10))
def test_groups_are_connected_components(rows):
    frame, cells = pd.DataFrame(rows), np.array(rows)
    _, expected = connected_components((cells[:, None] == cells[None]).any(axis=2))
    assert list(join_groups(frame[0], [frame[1], frame[2]])) == list(frame[0].groupby(expected).transform("min"))


def test_a_few_bad_images_are_listed_and_the_flow_adds_up(tmp_path):
    rows = table_rows(30)
    rows[2]["text"], rows[3]["text"], rows[4]["image"] = " . ", "NULL", ""
    table = write_table(tmp_path, [*rows, rows[5]])
    (tmp_path / "images/000-0.png").unlink()
    (tmp_path / "images/001-0.png").write_bytes(b"broken")
    built = cohort(table, tmp_path, format="table")
    assert built.left_out == {
        "images/000-0.png": "image missing",
        "images/001-0.png": "image unreadable",
        "images/002-0.png": "no text",
        "images/003-0.png": "no text",
        "entry 5": "no image named",
        "images/005-0.png": "repeated row",
    }
    counts = built.flow[built.flow["what"] != "all"].groupby("step")["cases"].sum()
    assert dict(counts) == {"found": 31, "left out": 6, "kept": 25}
    with pytest.raises(UserError, match=r"(?s)2 of 27 images.*image missing: 1.*max_bad_images"):
        cohort(table, tmp_path, format="table", max_bad_images=0.05)


def test_a_given_split_that_parts_a_patient_is_refused(tmp_path):
    rows = [
        {**row, "split": split} for row, split in zip(table_rows(2, 2), ["Train", "train", "dev", "TEST"], strict=True)
    ]
    with pytest.raises(UserError, match=r"more than one split.*001"):
        build(tmp_path, rows)
    rows[2]["split"] = ""
    with pytest.raises(UserError, match="blank or unknown for images/001-0"):
        build(tmp_path, rows)


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_copy_across_splits_leaves_the_earlier_split(tmp_path, saved_again):
    rows = [
        {**row, "split": split} for row, split in zip(table_rows(4), ["train", "train", "val", "test"], strict=True)
    ]
    table, copy, original = write_table(tmp_path, rows), tmp_path / rows[0]["image"], tmp_path / rows[3]["image"]
    Image.open(original).save(copy, dpi=(9, 9)) if saved_again else shutil.copy(original, copy)
    safe = cohort(table, tmp_path, format="table")
    assert safe.left_out == {rows[0]["image"]: "copy of an image in another split"}
    assert (safe.leaks["images_in_several_splits"], safe.leaks["copies_left_out"]) == ([], 1)
    kept = cohort(table, tmp_path, format="table", keep_copies=True)
    assert kept.leaks["images_in_several_splits"] == [[rows[0]["image"], rows[3]["image"]]]
    assert list(kept.cases["group_id"]) == ["000", "001", "002", "000"]


def test_group_by_text(tmp_path):
    rows = table_rows(40)
    rows[4]["text"] = rows[4]["text"].upper()
    assert build(tmp_path, rows).cases["group_id"].nunique() == 40
    cases = build(tmp_path, rows, group_by_text=True).cases
    assert list(cases.groupby("group_id")["split"].nunique()) == [1] * 4


def test_patient_ids_are_required_unless_cases_are_independent(tmp_path):
    rows = [{"image": f"{n}.png", "text": "Clear.", "study_id": study} for n, study in enumerate(["a", "a", ""])]
    with pytest.raises(UserError, match="independent_cases: true"):
        build(tmp_path, rows)
    assert list(build(tmp_path, rows, independent_cases=True).cases["group_id"]) == ["a", "a", "2.png"]


def test_studies_numbered_within_patients_stay_apart(tmp_path):
    cases = build(tmp_path, [{**row, "study_id": "1"} for row in table_rows(2)]).cases
    assert list(cases["study_id"]) == ["000/1", "001/1"]


def test_dicom_headers_give_ids_and_views(tmp_path):
    for n, view in enumerate(["PA", "LL", "PA"]):
        pixels = np.roll(np.eye(8, dtype=np.uint16), n, axis=0)
        write_dicom(tmp_path / f"{n}.dcm", pixels, PatientID="007", StudyInstanceUID=f"1.{n}", ViewPosition=view)
    (tmp_path / "3.dcm").write_bytes(b"broken")
    rows = [{"image": f"{n}.dcm", "text": "Clear."} for n in range(4)]
    cases = build(tmp_path, rows, views=["pa"]).cases
    assert cases[["patient_id", "study_id"]].to_numpy().tolist() == [["007", "1.0"], ["007", "1.2"]]
    assert build(tmp_path, rows, max_bad_images=0.3).left_out == {"3.dcm": "image unreadable"}


def test_a_messy_table_with_a_mapping_gives_the_clean_cohort(tmp_path):
    clean = build(tmp_path, [{"image": "images/é.png", "text": "Cœur normal.", "patient_id": "007"}]).cases
    text = "Export;;;\r\n\r\nFILE;REPORT;MRN;VIEW\r\n.\\images\\é.png;Findings: Cœur  normal. Impression: -;007;pa\r\n"
    (tmp_path / "messy.csv").write_bytes((text + "b.png;Findings: Clear.;008;LL\r\n;;;\r\n").encode("cp1252"))
    options = {"columns": {"image": "file", "text": "Report", "patient_id": "MRN"}, "section": "findings"}
    messy = cohort(tmp_path / "messy.csv", tmp_path, format="table", encoding="cp1252", views=["PA"], **options)
    assert messy.cases[list(clean)].equals(clean)
    assert messy.left_out == {"b.png": "other view"}


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"case_id": "same"}, {}, "different rows for one case: same"),
        ({"patient_id": "1.23E+11"}, {}, "rounded ids"),
        ({}, {"views": ["PA"]}, "gives no view"),
        ({}, {"section": "findings"}, "No case is left.*no findings: 2"),
    ],
)
def test_refusals(tmp_path, change, options, cause):
    with pytest.raises(UserError, match=cause):
        build(tmp_path, [row | change for row in table_rows(2)], **options)


def test_accents_as_macos_stores_them(tmp_path):
    rows = [{"image": f"{n}{e}.png", "text": e, "patient_id": e} for n, e in enumerate(["e\u0301", "\xe9"])]
    assert build(tmp_path, rows).cases[["text", "patient_id"]].to_numpy().tolist() == [["\xe9", "\xe9"]] * 2


def test_a_table_without_rows(tmp_path):
    (tmp_path / "cases.csv").write_text("image,text\n")
    with pytest.raises(UserError, match="no rows"):
        cohort(tmp_path / "cases.csv", tmp_path, format="table")


def test_an_id_is_never_a_formula_in_the_list_of_left_out_cases(tmp_path):
    rows = [row | {"case_id": f"={n}+1"} for n, row in enumerate(table_rows(2))]
    rows[0]["text"] = ""
    assert build(tmp_path, rows).left_out == {"'=0+1": "no text"}


def test_a_larger_pilot_holds_the_smaller():
    cases = pd.DataFrame({"case_id": [f"{n:02}" for n in range(60)], "split": ["train", "test"] * 30})
    small, large = (list(select_cases(cases[::-1], "test", limit)["case_id"]) for limit in (5, 20))
    assert set(small) < set(large) and large == sorted(large) and len(large) == 20
    assert small != list(select_cases(cases, "test", 5, seed=1)["case_id"])
    assert select_cases(cases, "all", 99).equals(cases)
    with pytest.raises(UserError, match="`val`"):
        select_cases(cases, "val")
