import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from scipy import stats

from likecase.scoring.contrasts import holm
from likecase.scoring.metrics.overlap import bleu, ngram_counts
from likecase.scoring.statistics.bootstrap import WEIGHTS_AT_ONCE, draw_weights
from likecase.scoring.statistics.intervals import estimate_all
from likecase.scoring.statistics.statistic import mean
from likecase.scoring.statistics.swaps import swap_p_values
from tests.support.drafts import some_reports


def test_a_resample_equals_rescoring_the_drawn_patients():
    pairs, groups = list(zip(some_reports(30, 0), some_reports(30, 1), strict=True)), np.arange(30) % 12
    [estimates] = estimate_all([bleu(ngram_counts(pairs))], groups, 5, seed=3)
    for weights, ours in zip(next(draw_weights(12, 5, seed=3)), estimates["bleu-4"].resampled, strict=True):
        drawn = [pair for pair, group in zip(pairs, groups, strict=True) for _ in range(int(weights[group]))]
        texts, references = ({index: [pair[side]] for index, pair in enumerate(drawn)} for side in (0, 1))
        assert ours == pytest.approx(Bleu(4).compute_score(references, texts, 0)[0][3])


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
