import pandas as pd
import pytest
from pydantic import ValidationError

from likecase.cli.doctor.tables import check_table
from likecase.cohort.sources import raw_files
from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from tests.support.trees import cohort, table_rows, write_table

LISTED_TWICE = "image listed under several patients"


def test_bare_file_names_start_at_the_image_root(tmp_path):
    rows = table_rows(3)
    table = write_table(tmp_path, rows)
    pd.DataFrame([row | {"image": row["image"].removeprefix("images/")} for row in rows]).to_csv(table, index=False)
    with pytest.raises(UserError, match="`image_root`"):
        cohort(table, tmp_path, format="table")
    for image_root in "images", str(tmp_path / "images"):
        cases = cohort(table, tmp_path, format="table", image_root=image_root).cases
        assert list(cases["image"]) == [str(tmp_path / row["image"]) for row in rows]
        assert cases["case_id"][0] == "000-0.png"


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"Modality": "x-ray"}, [0, 2]),
        ({"modality": ["CT", "X-ray"], "site": 1}, [0, 1]),
        ({"view": "PA"}, [0, 1]),
        ({"projection": "AP"}, [2]),
        ({"patient_id": 1}, [1]),
    ],
)
def test_where_keeps_the_rows_that_match_and_counts_the_others(tmp_path, where, kept):
    more = {"modality": ["X-ray", "CT", "X-ray"], "site": ["01", "1", "2"], "Projection": ["PA", "PA", "AP"]}
    rows = [row | {name: values[n] for name, values in more.items()} for n, row in enumerate(table_rows(3))]
    table, options = write_table(tmp_path, rows), {"format": "table", "columns": {"view": "Projection"}, "where": where}
    built = cohort(table, tmp_path, **options)
    assert list(built.cases["case_id"]) == [rows[n]["image"] for n in kept]
    assert list(built.left_out.values()) == ["does not match `where`"] * (3 - len(kept))
    assert len(raw_files(Dataset(**options), table, tmp_path)) == 1 + len(kept)


def test_a_mistaken_where_is_refused(tmp_path):
    with pytest.raises(UserError, match="no column `modality`"):
        cohort(write_table(tmp_path, table_rows(2)), tmp_path, format="table", where={"modality": "CT"})
    with pytest.raises(ValidationError, match="in quotes"):
        Dataset(format="table", where={"usable": True})


def test_keys_that_are_not_set_leave_the_recipe_alone():
    assert not {"image_root", "encoding", "where"} & Dataset(format="table").model_dump().keys()
    assert Dataset(format="table", encoding="gbk").model_dump()["encoding"] == "gbk"


def test_a_file_under_two_patients_is_left_out_and_keeps_them_together(tmp_path):
    rows = table_rows(3, each=2)
    rows.append(rows[0] | {"patient_id": "002"})
    built = cohort(write_table(tmp_path, rows), tmp_path, format="table")
    assert built.left_out == {rows[0]["image"]: LISTED_TWICE}
    assert built.flow.set_index("what").loc[LISTED_TWICE, "cases"] == 2
    assert list(built.cases["group_id"]) == ["000", "001", "001", "000", "000"]
    rows = [row | {"split": "test" if row["patient_id"] == "002" else "train"} for row in rows]
    given = cohort(write_table(tmp_path, rows), tmp_path, format="table")
    assert given.left_out[rows[1]["image"]] == "patient is in another split under another id"


def test_doctor_names_every_problem_by_its_rows(tmp_path):
    rows = [row | {"split": "train"} for row in table_rows(12)]
    assert check_table(Dataset(format="table"), write_table(tmp_path, rows)) == (
        [],
        ["no row is in the split test, which an experiment needs by default."],
    )
    changes = [
        *(
            {"patient_id": ""},
            {"patient_id": "1.2E+11"},
            {"split": "holdout"},
            {"patient_id": "4", "split": "test"},
            {},
        ),
        *({"image": rows[6]["image"]}, {}, {"text": ""}, {"image": rows[9]["image"], "patient_id": "009"}, {}, {}, {}),
    ]
    table = write_table(tmp_path, [row | change for row, change in zip(rows, changes, strict=True)])
    (tmp_path / rows[10]["image"]).unlink()
    table.write_text(table.read_text() + "a note\n")
    stops, notes = check_table(Dataset(format="table"), table)
    expected = [
        "row 14: 1 cells",
        "row 3: a spreadsheet has rounded",
        "row 12: the image is absent",
        "rows 10, 11: different rows",
        "row 2: no patient id",
        "row 4: the split is blank",
        "rows 5, 6: a patient is in more",
    ]
    assert [stop[: len(start)] for stop, start in zip(stops, expected, strict=True)] == expected
    assert notes == [f"rows 7, 8: left out: {LISTED_TWICE}.", "row 9: left out: no text."]


def test_doctor_on_a_table_without_rows(tmp_path):
    (tmp_path / "cases.csv").write_text("image,text\n")
    assert "no case is left" in check_table(Dataset(format="table"), tmp_path / "cases.csv")[0][0]
