"""Folds of whole groups, so that nothing fitted on a case is applied to that case."""

from collections.abc import Iterable

import numpy as np

from likecase.core.hashing import draw

FOLDS = 5
UNSEEN = FOLDS
"""The place of the model that was fitted on every fold, which serves cases from outside."""


class Folds:
    """A case is inside if its group, or a copy of its image, was among the fitted cases."""

    def __init__(self, group_ids: Iterable[str], image_hashes: Iterable[str]) -> None:
        groups = list(group_ids)
        shuffled = sorted(set(groups), key=lambda group: draw(0, "grounding", group))
        self._of_group = {group: place % FOLDS for place, group in enumerate(shuffled)}
        self._of_image = {image: self._of_group[group] for group, image in zip(groups, image_hashes, strict=True)}

    def of(self, group_ids: Iterable[str], image_hashes: Iterable[str]) -> np.ndarray:
        pairs = zip(group_ids, image_hashes, strict=True)
        return np.array([self._of_group.get(group, self._of_image.get(image, UNSEEN)) for group, image in pairs], int)
