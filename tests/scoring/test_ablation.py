import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydantic import ValidationError

from likecase.concepts.decompose import Decomposer, decompose
from likecase.config.concepts import Ablation
from likecase.core.errors import UserError
from likecase.scoring.ablation import ablation_table, run_ablation
from tests.support.evidence import make_cases, make_embeddings, unit

VOCABULARY = [f"{side} {part}" for side in ("left", "right") for part in ("lung", "rib", "hemidiaphragm", "base")]
TEXTS = make_embeddings(8, 32)
SETTINGS = Ablation(vocabulary_sizes=[4, 8, 500], lambdas=[0.1, 0.99], tops=[1, 3])


@pytest.fixture
def cohort():
    """Each image shows the two concepts that its report names."""
    rng = np.random.default_rng(0)
    shown = np.array([rng.choice(8, 2, replace=False) for _ in range(120)])
    texts = [f"{VOCABULARY[first]}. {VOCABULARY[second]}s." for first, second in shown]
    cases = make_cases(120, np.arange(120) // 2, text=texts, split=np.repeat(["train", "val", "test"], 40))
    return cases, unit(TEXTS[shown].sum(axis=1) + 0.5 * make_embeddings(120, 32, seed=1))


def indexed(table):
    return table.set_index(["vocabulary_size", "lambda", "top", "metric"]).sort_index()


def test_table_equals_a_count_by_hand(cohort, tmp_path):
    cases, embeddings = cohort
    run_ablation(cases, embeddings, VOCABULARY, TEXTS, SETTINGS, 0, tmp_path)
    table = indexed(pd.read_csv(tmp_path / "ablation.csv"))
    value = table["value"]

    decompose(cases, embeddings, VOCABULARY, TEXTS, 0.1, tmp_path)
    decomposer = Decomposer(tmp_path)
    named, texts = decomposer.top_concepts(embeddings[40:80], 3), list(cases.text[40:80])
    own = [concept in texts[row] for row in range(40) for concept in named[row]]
    others = [
        c in texts[row] for row in range(40) for other in range(40) if row // 2 != other // 2 for c in named[other]
    ]
    commonest = [concept in text for text in texts for concept in VOCABULARY[:3]]
    assert value[8, 0.1, "3", "precision"] == pytest.approx(np.mean(own))
    assert value[8, 0.1, "3", "precision-shuffled"] == pytest.approx(np.mean(others))
    assert value[8, 0.1, "3", "precision-commonest"] == pytest.approx(np.mean(commonest))
    assert table["ci_low"][8, 0.1, "3", "precision"] > table["ci_high"][8, 0.1, "3", "precision-shuffled"]

    w, basis = decomposer.coefficients(embeddings[40:80]), decomposer.basis
    rebuilt = unit(unit(w @ basis.dictionary) + basis.image_mean)
    assert value[8, 0.1, "all", "cosine"] == pytest.approx((rebuilt * embeddings[40:80]).sum(axis=1).mean(), abs=1e-6)
    assert value[8, 0.1, "all", "active-concepts"] == pytest.approx((w > 0).sum() / 40)
    assert value[8, 0.99, "all", "all-zero-count"] == 40
    assert np.isnan(value[8, 0.99, "3", "precision"])
    assert set(table.index.get_level_values("vocabulary_size")) == {4, 8}
    for name in ("figure2.png", "figure3.png"):
        with Image.open(tmp_path / name) as figure:
            assert len(figure.convert("L").getcolors()) > 10


def test_test_cases_play_no_part(cohort):
    cases, embeddings = cohort
    whole = ablation_table(cases, embeddings, VOCABULARY, TEXTS, SETTINGS, 0)
    pd.testing.assert_frame_equal(whole, ablation_table(cases[:80], embeddings[:80], VOCABULARY, TEXTS, SETTINGS, 0))


def test_more_images_of_the_same_patients_do_not_narrow_the_intervals(cohort):
    cases, embeddings = cohort
    once = ablation_table(cases, embeddings, VOCABULARY, TEXTS, SETTINGS, 0)
    thrice = ablation_table(pd.concat([cases] * 3), np.tile(embeddings, (3, 1)), VOCABULARY, TEXTS, SETTINGS, 0)
    np.testing.assert_allclose(thrice[["ci_low", "ci_high"]], once[["ci_low", "ci_high"]], atol=1e-6)


def test_needs_validation_patients(cohort):
    with pytest.raises(UserError, match="validation cases"):
        ablation_table(cohort[0][:42], cohort[1][:42], VOCABULARY, TEXTS, SETTINGS, 0)


@pytest.mark.parametrize("grid", [{"lambdas": [0]}, {"tops": []}, {"tops": [True]}, {"vocabulary_sizes": [1]}])
def test_an_impossible_grid_is_refused(grid):
    with pytest.raises(ValidationError, match=next(iter(grid))):
        Ablation(**grid)
