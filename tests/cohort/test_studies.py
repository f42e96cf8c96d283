import shutil

import numpy as np
import pandas as pd
import pytest

from likecase.cohort.leaks import LeakRule
from likecase.cohort.parts import part_digests
from likecase.cohort.store import with_signatures
from likecase.core.errors import UserError
from tests.support.trees import TEXTS, arch_tree, cohort, iu_tree, mimic_tree, table_rows, write_image, write_table


def studies(folder, views, **options):
    """`views` has the given views of each study's images. An image looks frontal if it is its study's last."""
    rows = []
    for study, own in enumerate(views):
        for place, view in enumerate(own):
            write_image(folder / (name := f"{study}-{place}.png"), f"{folder.name}{name}", 48, place == len(own) - 1)
            ids = {"patient_id": f"{folder.name}{study}", "study_id": f"{folder.name}-s{study}"}
            rows.append({"image": name, "text": TEXTS[study % 4], "view": view, **ids})
    return cohort(write_table(folder, rows), folder, format="table", unit="study", **options)


def test_the_key_image_is_the_best_frontal_and_no_study_is_lost(tmp_path):
    keys = {
        ("AP supine", "postero-anterior", "L"): 1,
        ("Frontal", "AP", ""): 1,
        ("", "", ""): 2,
        ("", "LATERAL"): 0,
        ("LL", "RAO"): 1,
        ("LL",): 0,
    }
    built = studies(tmp_path, list(keys))
    assert [int(image[-5]) for image in built.cases["image"]] == list(keys.values())
    assert list(built.cases["other_images"].map(len)) == [len(views) - 1 for views in keys]
    assert list(built.cases["view_inferred"]) == ["no", "no", "yes", "no", "no", "no"]
    counts = built.flow.set_index("what")["cases"]
    assert (counts["table"], counts["other images of a study, beside its key image"], counts["all"]) == (14, 8, 6)


def test_every_format_has_studies(tmp_path):
    mimic = cohort(mimic_tree(tmp_path / "mimic"), tmp_path, format="mimic", unit="study").cases
    assert list(mimic["case_id"]) == [str(50_000_000 + n) for n in range(6)]
    assert [(row.image[-6:], row.other_images[0][-6:]) for row in mimic.itertuples()][2] == ("f2.jpg", "l2.jpg")
    root = arch_tree(tmp_path / "arch", [("1", "A gland."), ("1", "A gland."), ("2", "A duct.")], ["A cyst."])
    arch = cohort(root, tmp_path, format="arch", unit="study").cases
    assert list(arch["other_images"].map(len)) == [1, 0, 0]
    iu = cohort(iu_tree(tmp_path / "iu", "kaggle"), tmp_path, format="iu", unit="study").cases
    assert list(iu["case_id"]) == list("13456")


def test_r2gens_split_gives_every_layout_the_same_studies(tmp_path):
    split = iu_tree(tmp_path / "r2gen", "r2gen", 6) / "annotation.json"
    split.write_text(split.read_text().replace("Heart size", "Its size"))
    roots = [split.parent, iu_tree(tmp_path / "kaggle", "kaggle", 7), iu_tree(tmp_path / "openi", "openi", 7)]
    built = [cohort(root, tmp_path, format="iu", split=str(split)) for root in roots]
    for other in built[1:]:
        assert other.cases.filter(["case_id", "text", "split", "image_hash"]).equals(
            built[0].cases.filter(["case_id", "text", "split", "image_hash"])
        )
        assert other.left_out["CXR7_IM-0007-1001"] == "not in R2Gen's split"
    fewer = cohort(iu_tree(tmp_path / "fewer", "kaggle", 5), tmp_path, format="iu", split=str(split))
    assert fewer.left_out["CXR6_IM-0006"] == "report without an image"


def test_a_study_with_two_reports_or_patients_is_refused(tmp_path):
    rows = [row | {"study_id": "s"} for row in table_rows(1, each=2)]
    strangers = [
        rows[0] | {"case_id": "a"},
        rows[1] | {"case_id": "s", "study_id": "", "patient_id": 2, "text": TEXTS[0]},
    ]
    for mixed in rows, strangers:
        with pytest.raises(UserError, match="the images of s have different texts or patients"):
            cohort(write_table(tmp_path, mixed), tmp_path, format="table", unit="study")


def test_the_leak_rule_and_the_recipes_know_a_studys_other_images(tmp_path):
    views = [["L", "PA"]] * 3
    archive, before = studies(tmp_path / "a", views), studies(tmp_path / "b", views)
    shutil.copyfile(tmp_path / "a/2-0.png", tmp_path / "b/1-0.png")
    after = cohort(tmp_path / "b/cases.csv", tmp_path, format="table", unit="study")
    rule = LeakRule(with_signatures(archive.cases, archive.folder))
    assert [list(rows) for rows in rule.linked(with_signatures(after.cases, after.folder))] == [[], [2], []]
    changed = {part for part, value in part_digests(after.cases).items() if part_digests(before.cases)[part] != value}
    assert "no-text" in changed and "images" not in changed


def test_a_prefix_keeps_two_numberings_apart_and_moves_nobody(tmp_path):
    def numbered(name, spell=str, **options):
        rows = [
            {"image": f"{name}{n}.png", "text": TEXTS[0], "patient_id": spell(n), "study_id": n} for n in range(1, 21)
        ]
        built = cohort(write_table(tmp_path, rows), tmp_path, format="table", **options)
        return with_signatures(built.cases, built.folder)

    def joined(archive, queries):
        return sum(map(len, LeakRule(archive).linked(queries.drop(columns="person").assign(study_id=""))))

    plain, prefixed = numbered("a"), numbered("a", id_prefix="clinic-")
    assert np.array_equal(plain["split"], prefixed["split"]) and pd.Series.equals(plain["case_id"], prefixed["case_id"])
    assert (joined(plain, numbered("b")), joined(prefixed, numbered("b"))) == (20, 0)
    assert joined(prefixed, numbered("c", "{:03}".format, id_prefix="clinic-")) == 20
