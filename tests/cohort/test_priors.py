import random
import shutil
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from PIL import ImageOps

from likecase.cohort.dates import read_dates
from likecase.cohort.fields import read_field
from likecase.cohort.phantoms.chest import draw_chest
from likecase.cohort.phantoms.films import Anatomy, draw_frontal
from likecase.config.strategies import PRIOR_CASE
from likecase.core.errors import UserError
from tests.support.dicoms import write_dicom
from tests.support.trees import cohort, write_image, write_table


def priors(built):
    return read_field(built.folder, "prior_report")


def invent_history(folder, seed):
    """Studies with ties, days without times, missing dates, lost films, copied-forward reports and re-exports."""
    draw, rows = random.Random(seed), []
    for patient in range(12):
        own = []
        for visit in range(draw.randint(1, 6)):
            start = datetime(2020, 1, 28) + timedelta(days=draw.randrange(6), hours=draw.choice([0, 0, 9, 14]))
            row = {"study_id": f"s{patient}-{visit}", "image": f"{patient}-{visit}.png", "film": (patient, visit)}
            row |= {"patient_id": draw.choice([f"{patient}", f"00{patient}"]), "text": f"Report {patient} {visit}."}
            row |= {"start": start if draw.random() < 0.85 else None, "lost": draw.random() < 0.1}
            write_image(folder / row["image"], f"{seed} {row['image']}")
            if own and draw.random() < 0.5:
                row["text"] = own[-1]["text"]
            if own and not (row["lost"] or own[0]["lost"]) and draw.random() < 0.2:
                row["film"] = own[0]["film"]
                shutil.copyfile(folder / own[0]["image"], folder / row["image"])
            own.append(row)
        rows += own
    return rows


def expected_prior(row, rows):
    def end(other):
        return other["start"] + timedelta(hours=23.9 if other["start"].hour == 0 else 0)

    dated = [other for other in rows if other["start"] and row["start"] and other["film"] != row["film"]]
    dated = [other for other in dated if not (other["lost"] and other["text"] == row["text"])]
    earlier = [o for o in dated if int(o["patient_id"]) == int(row["patient_id"]) and end(o) < row["start"]]
    return max(earlier, key=lambda other: (other["start"], other["study_id"]), default={"text": ""})["text"]


@pytest.mark.parametrize(
    ("seed", "spelling", "unit"),
    [
        (0, "%Y-%m-%d %H:%M", "image"),
        (1, "%d/%m/%Y %H:%M", "study"),
        (2, "%m/%d/%Y %I:%M %p", "image"),
        (3, "%Y%m%d %H%M%S", "study"),
    ],
)
def test_each_prior_is_the_latest_strictly_earlier_study(tmp_path, seed, spelling, unit):
    rows = invent_history(tmp_path, seed)
    table = pd.DataFrame(rows).assign(When=[row["start"].strftime(spelling) if row["start"] else "" for row in rows])
    table.sample(frac=1, random_state=seed).to_csv(tmp_path / "cases.csv", index=False)
    for row in rows:
        if row["lost"]:
            (tmp_path / row["image"]).unlink()
    options = {"columns": {"date": "When"}, "unit": unit, "max_bad_images": 1}
    found = priors(cohort(tmp_path / "cases.csv", tmp_path, format="table", **options))
    kept = {row["study_id" if unit == "study" else "image"]: row for row in rows if not row["lost"]}
    assert found == {case_id: expected_prior(row, rows) for case_id, row in kept.items()}
    assert any(found[case_id] == row["text"] for case_id, row in kept.items())


@pytest.mark.parametrize(("text", "prior"), [("Clear lungs!", ""), ("A nodule.", "A nodule.")])
def test_a_moved_copy_is_the_same_study_only_with_the_same_report(tmp_path, text, prior):
    rng = np.random.default_rng(0)
    (film := draw_frontal(Anatomy.random(rng), [], rng)[0]).save(tmp_path / "new.png")
    ImageOps.mirror(film).rotate(2).save(tmp_path / "old.png")
    rows = [
        {"image": "new.png", "text": "Clear lungs.", "patient_id": 1, "date": "2021-01-01"},
        {"image": "old.png", "text": text, "patient_id": 1, "date": "2020-01-01"},
    ]
    assert priors(cohort(write_table(tmp_path, rows), tmp_path, format="table"))["new.png"] == prior


def test_without_study_ids_an_image_of_the_same_day_is_no_prior(tmp_path):
    times = {"old": "2019-05-01 08:00", "front": "2020-01-01 10:00", "side": "2020-01-01 10:01"}
    rows = [
        {"image": f"{name}.png", "text": f"Of {when[:4]}.", "patient_id": 1, "date": when}
        for name, when in times.items()
    ]
    built = cohort(write_table(tmp_path, rows), tmp_path, format="table")
    assert priors(built) == {"front.png": "Of 2019.", "side.png": "Of 2019.", "old.png": ""}
    assert read_field(built.folder, PRIOR_CASE)["side.png"] == "old.png"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"view": "LL", "study_id": "a"}, {"study_id": "b"}),
        ({"study_id": "0012"}, {"study_id": "12.0"}),
        ({"patient_id": "UNKNOWN", "text": "A stranger's."}, {"patient_id": "UNKNOWN"}),
    ],
    ids=["left out by its view", "spelt in two ways", "of no known patient"],
)
def test_a_study_that_may_be_the_case_itself_or_a_strangers_is_no_prior(tmp_path, first, second):
    row = {"text": "Clear.", "patient_id": 1, "view": "PA"}
    rows = [
        row | {"image": "a.png", "study_id": "a", "date": "2020-01-01 10:00"} | first,
        row | {"image": "b.png", "study_id": "b", "date": "2020-01-01 10:01"} | second,
    ]
    assert priors(cohort(write_table(tmp_path, rows), tmp_path, format="table", views=["frontal"]))["b.png"] == ""


def test_dicom_gives_the_dates_and_a_short_time_is_of_hours(tmp_path):
    for n, time in enumerate(["0930", "10", "094500.5"]):
        pixels = np.random.default_rng(n).integers(0, 4095, (16, 16), np.uint16)
        tags = {"PatientID": "A", "StudyInstanceUID": f"1.2.{n}", "StudyDate": "20200304", "StudyTime": time}
        write_dicom(tmp_path / f"{n}.dcm", pixels, **tags)
    table = write_table(tmp_path, [{"image": f"{n}.dcm", "text": f"Number {n}."} for n in range(3)])
    assert priors(cohort(table, tmp_path, format="table")) == {"0.dcm": "", "1.dcm": "Number 2.", "2.dcm": "Number 0."}


def test_in_mimic_a_study_of_laterals_is_a_prior_too(tmp_path, monkeypatch):
    # Among so few phantoms, two with the same findings can pass for copies.
    monkeypatch.setattr("likecase.cohort.screening._pictures", lambda pixels, signatures: pixels)
    draw_chest(tmp_path / "mimic", 6, 0, follow_ups=1)
    metadata = pd.read_csv(file := tmp_path / "mimic/mimic-cxr-2.0.0-metadata.csv.gz")
    whole = cohort(tmp_path / "mimic", tmp_path, format="mimic")
    by_date = whole.cases.sort_values("date")
    expected = by_date.groupby("patient_id")["text"].shift(fill_value="").set_axis(by_date["case_id"]).to_dict()
    assert priors(whole) == expected and sum(map(bool, expected.values())) >= 6
    compared = read_field(whole.folder, "comparison")
    assert all(compared[case_id].startswith("Chest") == bool(prior) for case_id, prior in expected.items())

    metadata.loc[metadata["StudyDate"] < 21510000, "ViewPosition"] = "LL"
    metadata.to_csv(file, index=False)
    later = priors(cohort(tmp_path / "mimic", tmp_path, format="mimic"))
    assert later == {case_id: prior for case_id, prior in expected.items() if prior}


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (
            ["21800506 213014.531", "21800506 805.0", "21800506.0"],
            ["2180-05-06T21:30:14", "2180-05-06T00:08:05", "2180-05-06"],
        ),
        (["2020-03-04 00:00:00", "4 Mar 2020", "March 4, 2020", "2020/3/4"], ["2020-03-04"] * 4),
        (["2020-03-04T01:00:00+02:00", ""], ["2020-03-03T23:00:00", ""]),
        (["2020-03-04T01:00+02:00", "2020-03-04", "1900-01-01"], ["2020-03-04T01:00:00", "2020-03-04", ""]),
        (["202003041400", "20200304 1400", "20200304 093015,5"], [*["2020-03-04T14:00:00"] * 2, "2020-03-04T09:30:15"]),
        (["04.03.2020", "13.03.2020"], ["2020-03-04", "2020-03-13"]),
        (["3/4/2020", "2020", "March 2020", "43894", "3/4/20", "2020-13-01", "20201301", "today"], [None] * 8),
        (["13/3/2020", "3/13/2020"], [None] * 2),
    ],
)
def test_dates_are_read_and_never_guessed(typed, read):
    assert [None if pd.isna(date) else date for date in read_dates(pd.Series(typed))] == read


def test_unreadable_dates_stop_a_job_only_if_their_column_was_named(tmp_path):
    table = write_table(tmp_path, [{"image": "a.png", "text": "Clear.", "patient_id": 1, "date": "3/4/2020"}])
    assert "date" not in cohort(table, tmp_path, format="table").cases
    with pytest.raises(UserError, match="row 2: the date cannot be read"):
        cohort(table, tmp_path, format="table", columns={"date": "date"})
