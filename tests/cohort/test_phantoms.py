import numpy as np
import pandas as pd
import pytest
from PIL import Image

from likecase.cohort.phantoms.chest import draw_chest
from likecase.cohort.phantoms.films import Anatomy, Finding, draw_frontal
from likecase.cohort.phantoms.reports import PRESENT
from likecase.cohort.phantoms.slides import draw_slides
from tests.support.trees import cohort


def test_chest_phantoms_go_through_the_mimic_reader_and_match_their_truth(tmp_path):
    draw_chest(tmp_path / "raw", 40, seed=0)
    built = cohort(tmp_path / "raw", tmp_path, format="mimic", phantoms=40)
    assert set(built.cases["split"]) == {"train", "val", "test"} and "other view" in built.left_out.values()
    assert built.cases["patient_id"].duplicated().any()
    truth = pd.read_csv(tmp_path / "raw/truth.csv", keep_default_na=False).merge(built.cases, on="case_id")
    assert set(truth["observation"]) == set(PRESENT)
    for row in truth.itertuples():
        assert any(words.format(side=row.side, zone=row.zone) in row.text for words in PRESENT[row.observation])
        mask = Image.open(tmp_path / "raw" / row.mask)
        assert mask.getbbox() == (row.left, row.top, row.right, row.bottom)
        if row.side:
            assert (np.nonzero(mask)[1].mean() > mask.width / 2) == (row.side == "left")


@pytest.mark.parametrize("observation", PRESENT)
def test_a_finding_changes_the_film_inside_its_mask(observation):
    body = Anatomy.random(np.random.default_rng(0))
    finding = Finding(observation) if observation == "Cardiomegaly" else Finding(observation, "right", "upper")
    normal, _ = draw_frontal(body, [], np.random.default_rng(1))
    film, masks = draw_frontal(body, [finding], np.random.default_rng(1))
    change = np.abs(np.asarray(film, float) - np.asarray(normal))
    assert change[masks[finding]].mean() > max(40, 3 * change[~masks[finding]].mean())


@pytest.mark.parametrize("draw", [draw_chest, draw_slides])
def test_the_seed_decides_every_byte(tmp_path, draw):
    def drawn(name, seed):
        draw(tmp_path / name, 3, seed)
        return sorted(path.read_bytes() for path in (tmp_path / name).rglob("*.*"))

    assert drawn("a", 0) == drawn("b", 0) != drawn("c", -1)


def test_three_patients_fill_every_split(tmp_path):
    draw_chest(tmp_path / "raw", 3, seed=5)
    assert cohort(tmp_path / "raw", tmp_path, format="mimic").cases["split"].nunique() == 3


def test_slide_panels_share_a_caption_and_a_group(tmp_path):
    draw_slides(tmp_path / "raw", 10, seed=0)
    built = cohort(tmp_path / "raw", tmp_path, format="arch", phantoms=10)
    assert not built.left_out and len(built.cases) > built.cases["study_id"].nunique() == 10
    cases = built.cases.merge(pd.read_csv(tmp_path / "raw/truth.csv"))
    assert cases.groupby("text")[["group_id", "pattern"]].nunique().max().max() == 1
