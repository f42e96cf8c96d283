"""Platt scaling of two standardised scores for each target: its own, and its family's.

Both pass through arcsinh first. Scores have long tails, and reports leave out even plain findings, so a straight line
would call the most extreme images certain.
"""

import numpy as np

from likecase.core.logistic import fit_logistic

SLOPE_PENALTY = 1.0


def fit_platt(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Two slopes and a bias [3, targets], from scores [cases, 2 * targets]. A target never known gets even odds."""
    count = truth.shape[1]
    platt = np.zeros((3, count))
    for target in np.flatnonzero(~np.isnan(truth).all(axis=0)):
        known = ~np.isnan(truth[:, target])
        inputs, hits = np.arcsinh(scores[known, target::count], dtype=float), truth[known, target] > 0
        # Platt's softened targets keep a few cases from giving certainty.
        soft = np.where(hits, 1 - 1 / (hits.sum() + 2), 1 / ((~hits).sum() + 2))
        platt[:, target] = fit_logistic(inputs, soft[:, None], SLOPE_PENALTY)[:, 0]
    return platt


def apply_platt(scores: np.ndarray, platt: np.ndarray) -> np.ndarray:
    """The logits [cases, targets]."""
    own, family = np.hsplit(np.arcsinh(scores), 2)
    calibrated: np.ndarray = own * platt[0] + family * platt[1] + platt[2]
    return calibrated
