"""Soft shapes on a unit square, with x to the right and y downwards."""

import numpy as np
from PIL import Image

SIZE = 256
Y, X = (np.mgrid[:SIZE, :SIZE].astype(np.float32) + 0.5) / SIZE


def step(distance: np.ndarray, softness: float = 0.005) -> np.ndarray:
    """Rises from 0 to 1 where `distance` passes zero."""
    return 0.5 + 0.5 * np.tanh(distance / softness)


def oval(x: float, y: float, width: float, height: float, softness: float = 0.05, power: float = 2) -> np.ndarray:
    """`width` and `height` are half-axes. A higher `power` is more like a box."""
    radius = (np.abs((X - x) / width) ** power + np.abs((Y - y) / height) ** power) ** (1 / power)
    return step(1 - radius, softness)


def clouds(rng: np.random.Generator, cells: int) -> np.ndarray:
    """Smooth noise of about unit spread, with this many blobs across."""
    coarse = Image.fromarray(rng.standard_normal((cells, cells), dtype=np.float32))
    return np.asarray(coarse.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
