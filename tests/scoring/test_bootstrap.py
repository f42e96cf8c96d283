import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from scipy import stats

from benchmarks.intervals import invent_reports, simulate
from likecase.config.scoring import Scoring
from likecase.scoring.bootstrap import WEIGHTS_AT_ONCE, draw_weights, interval, p_value, resample, subtract
from likecase.scoring.contrasts import holm
from likecase.scoring.overlap import bleu
from likecase.scoring.score import estimate
from likecase.scoring.statistic import Statistic, mean
from likecase.scoring.swaps import swap_p_values
from tests.support.drafts import some_reports


def test_a_resample_equals_rescoring_the_drawn_patients():
    pairs, groups = list(zip(some_reports(30, 0), some_reports(30, 1), strict=True)), np.arange(30) % 12
    [resampled] = resample([bleu(pairs)], groups, 5, seed=3)
    for weights, ours in zip(next(draw_weights(12, 5, seed=3)), resampled["bleu-4"], strict=True):
        drawn = [pair for pair, group in zip(pairs, groups, strict=True) for _ in range(int(weights[group]))]
        texts, references = ({index: [pair[side]] for index, pair in enumerate(drawn)} for side in (0, 1))
        assert ours == pytest.approx(Bleu(4).compute_score(references, texts, 0)[0][3])


@pytest.mark.parametrize("count", [12, 300])
def test_interval_and_p_value_of_a_mean_are_those_of_the_t_test(count):
    sample = np.random.default_rng(0).normal(size=count)
    sample += 1.8 * stats.sem(sample) - sample.mean()
    resampled = resample([mean("m", sample)], np.arange(count), 20_000, seed=0)[0]["m"]
    test = stats.ttest_1samp(sample, 0)
    assert interval(sample.mean(), resampled, count) == pytest.approx(
        tuple(test.confidence_interval()), abs=0.2 * stats.sem(sample)
    )
    assert p_value(subtract(resampled, 0 * resampled), count) == pytest.approx(test.pvalue, abs=0.02)


@pytest.mark.parametrize("skewed", [False, True])
def test_bleu_is_covered_at_its_kink_and_where_a_few_cases_hold_the_matches(skewed):
    random, scorer, covered = np.random.default_rng(0), bleu([("a", "a")]), []
    for seed in range(600):
        written, true = random.uniform(10, 70, (2, 100))
        matches = random.gamma(0.1, 75, 100) if skewed else random.uniform(5, 10, 100)
        counts = np.column_stack([*[matches] * 4, *[written] * 5, 0 * true if skewed else true])
        statistics = {("a", ""): [Statistic(counts, scorer.finish, scorer.pieces)]}
        found = estimate(statistics, np.arange(100), Scoring(resamples=500, seed=seed))["a", ""]["bleu-1"]
        covered.append(found.low <= 7.5 / 40 <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_swapping_patients_gives_scipys_exact_p_value():
    ours, theirs = np.random.default_rng(0).normal([[[0.4]], [[0]]], size=(2, 10, 3))
    exact = stats.permutation_test(
        (ours.mean(axis=1), theirs.mean(axis=1)), lambda a, b: a.mean() - b.mean(), permutation_type="samples"
    )
    [found] = swap_p_values([(mean("m", ours.ravel()), mean("m", theirs.ravel()))], np.arange(30) // 3, 20_000, 0)
    assert found["m"] == pytest.approx(exact.pvalue, abs=0.01)


def test_memory_is_bounded_for_many_groups():
    chunk = next(draw_weights(156_000, 10_000, seed=0))
    assert chunk.size <= WEIGHTS_AT_ONCE
    assert (chunk.sum(axis=1) == 156_000).all()


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.001, 0.999))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, alpha):
    rejected = 0
    while rejected < len(p_values) and sorted(p_values)[rejected] * (len(p_values) - rejected) < alpha:
        rejected += 1
    assert sorted(np.array(p_values)[holm(np.array(p_values)) < alpha]) == sorted(p_values)[:rejected]


@pytest.mark.slow
def test_intervals_cover_the_truth_and_equal_systems_stay_equal():
    reports = invent_reports(1000, np.random.default_rng(0))
    table = simulate(reports, sets=500, patients=300, most_images=4, resamples=1000, seed=0)
    table = table.loc[["bleu-4", "rouge-l", "findings-micro-f1-14"]]
    assert table["coverage"].between(0.92, 0.98).all()
    assert (table["told_apart"] <= 0.07).all()
