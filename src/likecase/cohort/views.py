"""Frontal or lateral, from the pixels of chest films that come without a view.

Across the upper chest, a frontal film has a bright mediastinum between two dark lungs. That gives first labels, and a
linear discriminant that is trained on its own labels then mends most of their mistakes. No labelled film is needed.

The first rule was chosen by its agreement with Kaggle's table of IU X-ray's views, so those films are not held out.
"""

import numpy as np
import pandas as pd
from PIL import Image

from likecase.cohort.screening import map_images

SIDE = 24
# How far the mediastinum stands out from both lungs, in standard deviations of the film.
LEAST_CONTRAST = 0.8
ROUNDS = 4
# With fewer films of either view, the discriminant only learns its first labels by heart.
LEAST_TO_TRAIN = 300


def infer_views(images: pd.Series, workers: int) -> pd.Series:
    """`Frontal` or `Lateral` for each path, and a blank where the image cannot be read."""
    return name_views(frontality(images, workers))


def name_views(scores: pd.Series) -> pd.Series:
    return pd.Series(np.where(scores > 0, "Frontal", "Lateral"), scores.index, dtype=str).mask(scores.isna(), "")


def frontality(images: pd.Series, workers: int) -> pd.Series:
    """A score for each path, which is above 0 for a frontal film, and NaN where the image cannot be read."""
    named = images[images != ""]
    results = zip(named.index, map_images(_thumbnail, list(named), "inferring views", workers), strict=True)
    thumbnails = {row: result for row, result in results if isinstance(result, np.ndarray)}
    scores = _scores(np.stack(list(thumbnails.values()))) if thumbnails else np.empty(0)
    return pd.Series(scores, list(thumbnails), dtype=float).reindex(images.index)


def _scores(thumbnails: np.ndarray) -> np.ndarray:
    across = thumbnails[:, 6:12].mean(axis=1)
    right_lung, mediastinum, left_lung = across[:, 5:10], across[:, 10:14], across[:, 14:19]
    lungs = np.maximum(right_lung.min(axis=1), left_lung.min(axis=1))
    scores: np.ndarray = mediastinum.max(axis=1) - lungs - LEAST_CONTRAST
    pixels = thumbnails.reshape(len(thumbnails), -1)
    for _ in range(ROUNDS):
        if min((scores > 0).sum(), (scores <= 0).sum()) < LEAST_TO_TRAIN:
            break
        scores = _discriminate(pixels, scores > 0)
    return scores


def _thumbnail(image: Image.Image) -> np.ndarray:
    pixels = np.asarray(image.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX), dtype=np.float64)
    return (pixels - pixels.mean()) / (pixels.std() or 1)


def _discriminate(pixels: np.ndarray, labels: np.ndarray, shrinkage: float = 0.5) -> np.ndarray:
    one, other = pixels[labels].mean(axis=0), pixels[~labels].mean(axis=0)
    within = pixels - np.where(labels[:, None], one, other)
    covariance = within.T @ within / len(pixels)
    ridge = np.eye(len(covariance)) * covariance.diagonal().mean()
    direction = np.linalg.solve((1 - shrinkage) * covariance + shrinkage * ridge, one - other)
    scores: np.ndarray = (pixels - (one + other) / 2) @ direction
    return scores
