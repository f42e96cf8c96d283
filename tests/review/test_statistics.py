import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from likecase.review.statistics import exact_agreement, mean_interval, ordinal_alpha, signed_rank_p

# Krippendorff's worked example of four observers and twelve units, whose ordinal alpha is 0.815. 0 is a gap.
OBSERVERS = ("123321412000", "123322412503", "033323422510", "123324412510")


@given(st.lists(st.integers(-8, 8), max_size=10))
def test_the_signed_rank_test_equals_trying_every_sign(halves):
    differences = np.array(halves) / 2
    signed = stats.rankdata(np.abs(kept := differences[differences != 0])) * np.sign(kept)
    sums = [abs(np.dot(signs, signed)) for signs in itertools.product((-1, 1), repeat=len(signed))]
    assert signed_rank_p(differences) == pytest.approx(np.mean(np.array(sums) >= abs(signed.sum())))


def test_the_paired_test_and_interval_equal_scipys():
    untied = np.random.default_rng(0).normal(0.4, 1, 30)
    assert signed_rank_p(untied) == pytest.approx(stats.wilcoxon(untied, method="exact").pvalue)
    assert mean_interval(untied) == pytest.approx(tuple(stats.ttest_1samp(untied, 0).confidence_interval()))
    one_readers_preferences = np.array([1.0] * 530 + [-1.0] * 460 + [0.0] * 10)
    assert signed_rank_p(one_readers_preferences) == pytest.approx(stats.binomtest(530, 990).pvalue)


def test_alpha_equals_the_published_example():
    grades = pd.DataFrame([list(map(int, row)) for row in OBSERVERS]).T.replace(0, np.nan)
    assert ordinal_alpha(grades) == pytest.approx(0.815, abs=5e-4)


@given(st.lists(st.lists(st.sampled_from([np.nan, 1, 2, 3, 5]), min_size=3, max_size=3), min_size=1, max_size=12))
def test_agreement_equals_its_definition_by_coincidences(rows):
    units = [[int(grade) for grade in row if grade > 0] for row in rows]
    pairs = [(*pair, len(unit)) for unit in units for pair in itertools.permutations(unit, 2)]
    coincidences = np.zeros((6, 6))
    for c, k, size in pairs:
        coincidences[c, k] += 1 / (size - 1)
    n = coincidences.sum(axis=1)
    distance = [[(n[min(c, k) : max(c, k) + 1].sum() - (n[c] + n[k]) / 2) ** 2 for k in range(6)] for c in range(6)]
    expected = (np.outer(n, n) * distance).sum()
    alpha = 1 - (n.sum() - 1) * (coincidences * distance).sum() / expected if expected else np.nan
    same = np.mean([c == k for c, k, _ in pairs]) if pairs else np.nan
    assert ordinal_alpha(pd.DataFrame(rows)) == pytest.approx(alpha, nan_ok=True)
    assert exact_agreement(pd.DataFrame(rows)) == pytest.approx(same, nan_ok=True)
