"""Picking the weights file out of a model's folder."""

from pathlib import Path

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.models.weights import CHECKPOINTS, checkpoints_in, locate


def locate_checkpoint(weights: Weights) -> Path:
    """The file that `weights` names, or the one checkpoint in its folder."""
    path = locate(weights)
    if path.is_file():
        return path
    meant, _ = checkpoints_in(path, weights)
    if not meant:
        raise UserError(
            f"The model {weights.source} has no weights file ({', '.join(CHECKPOINTS)}) that `files` allows. "
            f"For a hub model, list that file under the weights' `files`. {weights.advice}".strip()
        )
    if len(meant) > 1:
        names = ", ".join(str(file.relative_to(path)) for file in meant)
        raise UserError(f"The model {weights.source} has several weights files ({names}). Name one under `files`.")
    return meant[0]
