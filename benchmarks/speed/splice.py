"""SpLiCE for many images at once, against one scikit-learn Lasso for each, with the SpLiCE package's settings."""

import numpy as np
import torch
from sklearn.linear_model import Lasso

from likecase.concepts.splice import Splice, unit
from likecase.config.concepts import Concepts

from .made_up import make_vectors
from .timing import Report, in_turns, rounded, versus, worst

TOLERANCE = 1e-4


def run(
    sizes: tuple[int, ...] = (200, 1000), width: int = 512, images: int = 2048, sample: int = 128, rounds: int = 3
) -> Report:
    """Coordinate descent slows where concepts are correlated, so both kinds of dictionary are timed."""
    return worst(
        {
            f"{size} {kind}": compare(size, width, images, sample, rounds, correlated=kind == "correlated")
            for kind in ("correlated", "gaussian")
            for size in sizes
        }
    )


def compare(size: int, width: int, images: int, sample: int, rounds: int, *, correlated: bool) -> Report:
    rng, lambda_ = np.random.default_rng(0), Concepts().lambda_
    texts, embeddings = (make_vectors(count, width, rng, correlated) for count in (size, images))
    mean = embeddings.mean(axis=0)
    ways = {
        "ours": lambda: Splice.from_texts(texts, mean, torch.device("cpu")).coefficients(embeddings, lambda_),
        "baseline": lambda: one_by_one(texts, mean, embeddings[:sample], lambda_),
    }
    ours, baseline = in_turns(ways, rounds).values()
    gap = float(abs(ours.result[:sample] - baseline.result).max())
    used = rounded(np.count_nonzero(ours.result) / images)
    details = {"largest_difference": rounded(gap), "images": images, "concepts_used": used}
    return versus(ours, baseline.scaled(images / sample), gap <= TOLERANCE, **details)


def one_by_one(texts: np.ndarray, mean: np.ndarray, embeddings: np.ndarray, lambda_: float) -> np.ndarray:
    columns = unit(texts - texts.mean(axis=0)).T
    # scikit-learn divides the squared error by twice the width.
    lasso = Lasso(alpha=lambda_ / len(columns), fit_intercept=False, positive=True, max_iter=10_000, tol=1e-6)
    return np.array([lasso.fit(columns, target).coef_ for target in unit(embeddings - mean)])
