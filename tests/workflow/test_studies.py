"""Studies and priors, from the table to the page and to `draft`."""

import json
import shutil

import pandas as pd
import pytest
from PIL import Image

from likecase import Drafter
from likecase.core.errors import UserError
from likecase.records import read_drafts
from likecase.review.sample import display_copy
from tests.support.project import call_here, changed, run_here, write_light_project
from tests.support.tiny_encoders import tiny_dinov2
from tests.support.trees import TEXTS, write_image, write_table


def text(patient, visit):
    return f"{TEXTS[patient % 4]} Visit {visit} of {patient}."


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("ward"), []
    config = write_light_project(folder)
    for patient, visit, view in ((p, v, view) for p in range(16) for v in (1, 2) for view in ("side", "front")):
        write_image(folder / "clinic" / (image := f"{patient}/{visit}/{view}.png"), image, 48, view == "front")
        ids = {"patient_id": patient, "study_id": f"s{patient}-{visit}", "date": f"202{visit}-01-01"}
        rows.append({"image": image, "text": text(patient, visit), "split": "test" if patient < 4 else "train", **ids})
    write_table(folder / "clinic", rows)
    config["datasets"]["clinic"] |= {"unit": "study", "id_prefix": "ward-"}
    config["encoders"] = {"tiny": tiny_dinov2(folder / "encoder")}
    config = changed(config, encoder="tiny", baselines=["constant", "copy-prior", "copy"], retrieval={"k": 2})
    run_here(folder, config)
    return folder, config


def drafts(folder, system):
    return {d.case_id: d for d in read_drafts(folder / f"results/generations/mine/exclude-patient/{system}.jsonl")}


def test_a_study_has_one_draft_and_the_table_names_who_had_a_prior(ward):
    folder, _ = ward
    constant = drafts(folder, "constant")["s0-1"].text
    expected = {f"s{p}-{visit}": text(p, 1) if visit == 2 else constant for p in range(4) for visit in (1, 2)}
    assert {case_id: draft.text for case_id, draft in drafts(folder, "copy-prior").items()} == expected
    table = " ".join((folder / "results/metrics/mine.md").read_text().split())
    assert "of clinic, by study" in table and "previous report: copy-prior. There was one for 4 of 8" in table
    given = pd.read_csv(folder / "results/metrics/mine.csv").groupby("system")["cases_given_prior"].max()
    assert given.dropna().to_dict() == {"copy-prior": 4}


def test_the_page_and_the_review_show_every_image(ward, tmp_path):
    folder, _ = ward
    script = (folder / "results/pages/mine/data/cases-0.js").read_text()
    case = json.loads(script[script.index("[") : script.rindex("]") + 1])[1]
    assert len(case["others"]) == 1 and case["prior"] == text(0, 1)
    (tmp_path / "shown.png").write_bytes(display_copy(drafts(folder, "copy")["s0-1"]))
    assert Image.open(tmp_path / "shown.png").size == (96, 48)


def test_draft_makes_one_report_of_a_studys_files(ward, tmp_path):
    folder, _ = ward
    drafter = Drafter("mine", "copy", folder / "results")
    first, second = drafter(folder / "clinic/0")
    assert (first.text, second.text) == tuple(drafts(folder, "copy")[f"s0-{visit}"].text for visit in (1, 2))
    assert first.images == [str(folder / f"clinic/0/1/{view}.png") for view in ("front", "side")]

    write_image(tmp_path / "new.png", "new", 48, frontal=True)
    alone = drafter(tmp_path)[0].neighbours[0].case_id
    patient = alone[1:].partition("-")[0]
    assert not drafter(tmp_path, patient=f"0{patient}")[0].neighbours[0].case_id.startswith(f"s{patient}-")
    shutil.copyfile(folder / f"clinic/{patient}/1/side.png", tmp_path / "a.png")
    (study,) = drafter(tmp_path)
    assert study.image.endswith("new.png") and not study.neighbours[0].case_id.startswith(f"s{patient}-")

    write_image(tmp_path / "other.png", "other", 48, frontal=True)
    with pytest.raises(UserError, match="may be of several"):
        drafter(tmp_path)
    assert [len(drafter(tmp_path, unit=unit)) for unit in ("study", "image")] == [1, 3]


def test_draft_takes_a_prior_as_a_field(ward, tmp_path):
    write_image(tmp_path / "new.png")
    words = "draft", tmp_path, "--experiment", "mine", "--system", "copy-prior", "--field", "prior_report=As before."
    assert "Draft: As before." in call_here(ward[0], *words).stdout


def test_draft_joins_no_two_known_patients(ward, tmp_path):
    for patient, view in (5, "front"), (6, "side"):
        shutil.copyfile(ward[0] / f"clinic/{patient}/1/{view}.png", tmp_path / f"{view}.png")
    with pytest.raises(UserError, match="may be of several"):
        Drafter("mine", "copy", ward[0] / "results")(tmp_path)


def test_an_archives_image_gets_no_prior_of_the_scored_case_with_its_id(ward, tmp_path):
    folder, config = ward
    rows = [{"image": f"other{n}.png", "text": TEXTS[n % 4], "patient_id": n, "case_id": f"s{n}-2"} for n in range(16)]
    datasets = config["datasets"] | {"other": {"format": "table", "path": str(write_table(tmp_path, rows))}}
    experiment = config["experiments"]["mine"] | {"archive": "other", "baselines": ["copy-prior"]}
    run_here(folder, config | {"datasets": datasets, "experiments": {"external": experiment}}, ["metrics"])
    (draft,) = Drafter("external", results=folder / "results")(tmp_path / "other0.png")
    assert draft.fields == {"prior_report": ""}


def test_priors_without_dates_are_refused(tmp_path):
    config = changed(write_light_project(tmp_path), baselines=["copy-prior"])
    with pytest.raises(UserError, match=r"has no `prior_report`\. It needs dates"):
        run_here(tmp_path, config)
