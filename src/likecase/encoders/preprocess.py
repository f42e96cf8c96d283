"""From an image to a tower's input."""

import numpy as np
import torch
from PIL import Image

from likecase.config.encoders import Preprocessing


def field_of_view(settings: Preprocessing, width: int, height: int) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of what the tower sees, in the pixels of an image of this size."""
    crop = settings.crop or settings.resize
    spans = []
    for side in (width, height):
        resized = settings.resize if settings.stretch else settings.resize * side // min(width, height)
        start = round((resized - crop) / 2) if settings.crop_offset == "round" else (resized - crop) // 2
        spans.append((start * side / resized, (start + crop) * side / resized))
    (left, right), (top, bottom) = spans
    return left, top, right, bottom


def to_pixels(settings: Preprocessing, image: Image.Image) -> torch.Tensor:
    """A float32 tensor of shape [3, crop, crop]."""
    crop = settings.crop or settings.resize
    # Grey is widened after resizing, which gives the same numbers for a third of the work.
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    # Resizing the field of view alone keeps a long, thin image from being enlarged whole.
    seen = image.resize(
        (crop, crop), Image.Resampling[settings.interpolation.upper()], box=field_of_view(settings, *image.size)
    )
    values = np.asarray(seen.convert("RGB"), dtype=np.float32) / 255
    values = (values - np.array(settings.mean, np.float32)) / np.array(settings.std, np.float32)
    return torch.from_numpy(np.ascontiguousarray(values.transpose(2, 0, 1)))
