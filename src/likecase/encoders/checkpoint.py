"""Picking the weights file out of a model's folder."""

from pathlib import Path

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.models.weights import locate

SUFFIXES = (".safetensors", ".bin", ".pth", ".pt", ".tar")


def locate_checkpoint(weights: Weights) -> Path:
    """The file that `weights` names, or the one checkpoint in its folder."""
    path = locate(weights)
    if path.is_file():
        return path
    found = sorted(file for file in path.rglob("*") if file.suffix in SUFFIXES and not file.name.startswith("."))
    # Repositories often hold the same weights in two formats, of which `files` names the one meant.
    meant = [file for file in found if any(file.match(pattern) for pattern in weights.files)] or found
    if not meant:
        raise UserError(
            f"The model {weights.source} has no weights file ({', '.join(SUFFIXES)}). "
            f"For a hub model, list that file under the weights' `files`. {weights.advice}".strip()
        )
    if len(meant) > 1:
        names = ", ".join(str(file.relative_to(path)) for file in meant)
        raise UserError(f"The model {weights.source} has several weights files ({names}). Name one under `files`.")
    return meant[0]
