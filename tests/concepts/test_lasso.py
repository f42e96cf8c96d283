import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso

from likecase.concepts import lasso
from tests.support.evidence import unit


def problem(concepts, width, noise, seed=0, images=12):
    """The smaller the noise, the more the concepts crowd into five directions."""
    rng = np.random.default_rng(seed)
    topics = rng.normal(size=(5, width))
    rows = rng.normal(size=(concepts + images, 5)) @ topics + noise * rng.normal(size=(concepts + images, width))
    return unit(rows[:concepts]), unit(rows[concepts:])


def solve(dictionary, targets, lambda_, device="cpu"):
    solver = lasso.NonNegativeLasso(torch.tensor(dictionary, device=device))
    return solver.solve(torch.tensor(targets), lambda_).cpu().numpy()


@pytest.mark.parametrize("pivots", [lasso.PIVOTS, 0])
@pytest.mark.parametrize(("concepts", "width", "noise"), [(60, 128, 20), (200, 64, 2), (80, 96, 0.5)])
def test_equals_scikit_learn(monkeypatch, pivots, concepts, width, noise):
    monkeypatch.setattr(lasso, "PIVOTS", pivots)
    dictionary, targets = problem(concepts, width, noise)
    # scikit-learn halves Eq. 1 and divides its squared error by the number of dimensions.
    reference = Lasso(alpha=0.05 / width, positive=True, fit_intercept=False, tol=1e-12, max_iter=100_000)
    np.testing.assert_allclose(
        solve(dictionary, targets, 0.05), reference.fit(dictionary.T, targets.T).coef_, atol=1e-6
    )


@given(
    concepts=st.integers(2, 60),
    width=st.integers(2, 40),
    noise=st.sampled_from([0, 1e-6, 1e-3, 0.1, 10]),
    lambda_=st.sampled_from([1e-4, 0.05, 0.5]),
    seed=st.integers(0, 10**6),
)
def test_optimal_even_where_concepts_coincide(concepts, width, noise, lambda_, seed):
    dictionary, targets = problem(concepts, width, noise, seed)
    dictionary = np.concatenate([dictionary, dictionary[:2], -dictionary[:1]])
    w = solve(dictionary, targets, lambda_)
    correlation = (targets - w @ dictionary) @ dictionary.T
    assert w.min() >= 0
    assert correlation.max() <= lambda_ + 1e-7
    np.testing.assert_allclose(correlation[w > 1e-9], lambda_, atol=1e-7)
    assert list(w.any(axis=1)) == list((targets @ dictionary.T).max(axis=1) > lambda_)


def test_the_precision_of_the_guess_does_not_change_the_answer(monkeypatch):
    answers = []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(lasso, "_guess_dtype", lambda device, dtype=dtype: dtype)
        answers.append(solve(*problem(200, 64, 2), 0.05))
    np.testing.assert_allclose(*answers, atol=1e-9)


def test_an_unfinished_solve_raises(monkeypatch):
    monkeypatch.setattr(lasso, "PIVOTS", 0)
    monkeypatch.setattr(lasso, "DESCENTS_PER_CONCEPT", 0)
    with pytest.raises(ArithmeticError, match="12 images"):
        solve(*problem(20, 8, 1), 0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_equals_cpu():
    dictionary, targets = problem(200, 64, 2)
    np.testing.assert_allclose(solve(dictionary, targets, 0.05, "cuda"), solve(dictionary, targets, 0.05), atol=1e-7)
