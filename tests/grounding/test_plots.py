import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve

from likecase.findings.observations import OBSERVATIONS
from likecase.grounding.plots import write_confidence_plots
from likecase.grounding.reliability import pool_bins, reliability
from likecase.grounding.risk import risk_coverage
from tests.support.drafts import system


def forecasts(confidences, right, name="a", **fields):
    drafts = system(name, np.where(right, "Edema.", "Fracture."), ["Edema."] * len(right), **fields)
    return [one.model_copy(update={"confidence": value}) for one, value in zip(drafts, confidences, strict=True)]


def calibrated(seed, count):
    random = np.random.default_rng(seed)
    confidences = random.random(count)
    return confidences, random.random(count) < confidences


def test_risk_by_coverage_counts_faults_and_shares_ties():
    drafts = forecasts([0.1, 0.9, 0.5, 0.5], [False, True, True, False])
    assert risk_coverage(drafts)["risk"].tolist() == pytest.approx([0, 1 / 4, 1 / 3, 1 / 2])
    drafts[1].soundness = 0.5
    assert risk_coverage(drafts)["risk"][0] == 0.5


def test_the_bins_are_scikit_learns_and_runs_pool_to_the_whole():
    confidences, right = calibrated(0, 300)
    drafts = forecasts(confidences, right)
    table, (observed, predicted) = reliability(drafts), calibration_curve(right, confidences, n_bins=10)
    assert pytest.approx(np.array([observed, predicted])) == table[["observed", "predicted"]].to_numpy().T
    counts = np.histogram(confidences, 10, (0, 1))[0]
    assert table["ece"].tolist() == pytest.approx([np.average(abs(observed - predicted), weights=counts)] * 10)
    pd.testing.assert_frame_equal(pool_bins(pd.concat([reliability(drafts[:70]), reliability(drafts[70:])])), table)


def test_a_perfect_forecast_scores_what_chance_is_said_to_give():
    runs = pd.concat([reliability(forecasts(*calibrated(seed, 300)))[:1] for seed in range(30)])
    assert runs["ece"].mean() == pytest.approx(runs["ece_by_chance"].mean(), rel=0.12)


@pytest.mark.parametrize("usual", [0, 2])
def test_an_image_that_is_unlike_the_archive_is_still_scored_by_its_findings_but_forecasts_none(usual):
    chest = {"findings": dict.fromkeys(OBSERVATIONS, 0.25), "miss_risk": 1.0, "confidence": 1.0}
    pair = ["Possible cardiomegaly."], ["The heart is enlarged. The lungs are clear."]
    drafts = system("a", *pair, **chest) * usual + system("a", *pair, unlike_archive=True, confidence=0.0)
    assert set(risk_coverage(drafts)["risk"]) == {0}
    counts = reliability(drafts).groupby("forecast")["n"].sum()
    assert (counts["confidence"], counts.get("miss_risk", 0)) == (usual + 1, usual)


def test_both_plots_are_written_with_the_forecasts_that_each_system_has(tmp_path):
    chest = {"findings": dict.fromkeys(OBSERVATIONS, 0.25), "miss_risk": 1.0}
    systems = [forecasts([0, 1], [False, True], name, **chest) for name in ("$a_{$", "_b")]
    write_confidence_plots([*systems, forecasts([0.5, 0.5], [True, True], "words")], tmp_path)
    errors = pd.read_csv(tmp_path / "reliability.csv").groupby(["system", "forecast"])["ece"].first()
    expected = {"confidence": 0, "miss_risk": 0.5, "findings": 0.25 - 1 / 13, "no_finding": 0.25}
    assert errors["_b"].to_dict() == pytest.approx(expected, abs=1e-6)
    assert errors["words"].to_dict() == {"confidence": 0.5}
    assert pd.read_csv(tmp_path / "risk_coverage.csv")["coverage"].tolist() == [0.5, 1] * 3
    assert all((tmp_path / f"{name}.png").stat().st_size for name in ("risk_coverage", "reliability"))
