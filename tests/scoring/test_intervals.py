from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import Population, invent_reports, simulate
from likecase.config.scoring import Scoring
from likecase.scoring.metrics.labels import label_f1
from likecase.scoring.metrics.overlap import bleu, ngram_counts
from likecase.scoring.score import score_systems
from likecase.scoring.statistics.intervals import estimate_all
from likecase.scoring.statistics.statistic import mean
from likecase.scoring.tables.ranking import SIGNIFICANT, marks
from tests.support.drafts import NORMAL, some_reports, system


def estimated(statistic, resamples=400, seed=0):
    return next(estimate_all([statistic], np.arange(len(statistic.counts)), resamples, seed))


def bounds(texts, references, *metrics):
    scores = score_systems([system("a", texts, references)], Scoring(metrics=list(metrics), resamples=1000))
    return scores.metrics.set_index("metric")[["ci_low", "ci_high"]]


def test_with_many_cases_a_mean_gets_the_t_tests_interval_and_p_value():
    sample = np.random.default_rng(0).normal(size=2000)
    sample += 1.8 * stats.sem(sample) - sample.mean()
    found, test = estimated(replace(mean("m", sample), limits=(-9, 9)), 10_000)["m"], stats.ttest_1samp(sample, 0)
    assert found.interval() == pytest.approx(tuple(test.confidence_interval()), abs=0.2 * stats.sem(sample))
    assert found.p_value() == pytest.approx(test.pvalue, abs=0.025)


@pytest.mark.parametrize(("events", "cases"), [(1, 100), (8, 100), (12, 30)])
def test_a_share_gets_about_the_clopper_pearson_interval(events, cases):
    exact = stats.binomtest(events, cases).proportion_ci()
    found = estimated(mean("m", np.arange(cases) < events), 10_000)["m"]
    assert found.interval() == pytest.approx(tuple(exact), abs=0.06 * (exact.high - exact.low))


def test_three_missed_cases_give_no_interval_and_eight_a_wide_one():
    def interval(missed):
        references = ["Small pleural effusion."] * missed + [NORMAL] * (30 - missed)
        return bounds(references[::-1], references, "findings").loc["findings-micro-f1-13"]

    assert interval(3).isna().all()
    assert interval(8)["ci_low"] == 0
    assert 0.15 < interval(8)["ci_high"] < 0.5


def test_a_perfect_score_has_an_interval_of_some_width_and_a_constant_share_has_none():
    found = bounds(some_reports(100, 0), some_reports(100, 0), "bleu", "rouge", "findings")
    for metric in ("bleu-4", "rouge-l", "findings-micro-f1-14"):
        assert 0.9 < found.loc[metric, "ci_low"] < 0.999
        assert found.loc[metric, "ci_high"] == pytest.approx(1)
    assert found.loc[["empty-share", "distinct-share"]].isna().all(axis=None)


def test_bleu_of_empty_texts_has_an_interval_of_some_width():
    assert list(bounds([""] * 100, some_reports(100, 0), "bleu").loc["bleu-4"]) == [0, 0.0001]


def test_bleu_has_no_interval_on_few_patients():
    assert bounds(some_reports(25, 1), some_reports(25, 0), "bleu").isna().all(axis=None)


def test_macro_f1_has_no_interval_on_rare_labels_and_a_sound_one_on_common_labels():
    def intervals(prevalences):
        random = np.random.default_rng(0)
        true = random.random((20_000, 14)) < prevalences
        whole = label_f1("f", np.where(random.random((20_000, 1)) < 0.2, true, random.permutation(true)), true)
        samples = (replace(whole, counts=whole.counts[random.integers(20_000, size=100)]) for _ in range(200))
        found = [estimated(sample, seed=seed)["f-macro-f1-14"].interval() for seed, sample in enumerate(samples)]
        return np.array(found) - whole.values()["f-macro-f1-14"]

    assert np.isnan(intervals([0.005, *[0.1] * 13])).all()
    low, high = intervals(0.15).T
    assert 0.92 <= np.mean((low <= 0) & (high >= 0)) < 1


@pytest.mark.parametrize("skewed", [False, True])
def test_bleu_is_covered_at_its_kink_and_where_a_few_cases_hold_the_matches(skewed):
    random, scorer, covered = np.random.default_rng(0), bleu(ngram_counts([("a", "a")])), []
    for seed in range(600):
        written, true = random.uniform(10, 70, (2, 100))
        matches = random.gamma(0.1, 75, 100) if skewed else random.uniform(5, 10, 100)
        counts = np.column_stack([*[matches] * 4, *[written] * 5, 0 * true if skewed else true])
        low, high = estimated(replace(scorer, counts=counts), seed=seed)["bleu-1"].interval()
        covered.append(low <= 7.5 / 40 <= high)
    assert np.mean(covered) >= 0.92


@pytest.mark.slow
def test_the_best_of_equal_systems_seldom_has_a_significant_lead():
    leads = []
    for seed in range(0, 1400, 7):
        systems = [system(str(n), some_reports(60, seed + n), some_reports(60, seed)) for n in range(1, 7)]
        scores = score_systems(systems, Scoring(metrics=["rouge"], resamples=400, seed=seed))
        assert len(scores.contrasts) == 1
        leads.append(any(mark.best == SIGNIFICANT for mark in marks(scores.metrics, scores.contrasts).values()))
    assert np.mean(leads) <= 0.05


@pytest.mark.slow
def test_printed_intervals_cover_the_truth_without_being_too_wide():
    population = Population(invent_reports(600, np.random.default_rng(2)), most_images=3, chest=True, seed=2)
    table = simulate(population, [30, 100], sets=300, resamples=400)
    by_metric = table.dropna(subset="coverage").groupby(["patients", "kind", "metric"])
    assert by_metric["coverage"].mean().min() >= 0.92
    assert by_metric["width"].mean().max() <= 2
    always = table.query("patients == 100 and metric in ['bleu-1', 'bleu-4', 'rouge-l', 'findings-micro-f1-14']")
    assert (always.loc[always["kind"] == "score", "printed"] == 1).all()
    assert table.loc[table["system"] == "variant - fair", "told_apart"].max() <= 0.07
