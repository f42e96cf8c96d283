"""The encoder of docs/tutorial.md. It has a file of its own, so that an edit to `ideas.py` embeds nothing again."""

import numpy as np
from PIL import Image


def coarse(images: list[Image.Image]) -> np.ndarray:
    """Describes each film by its 12 x 12 thumbnail. A real model would be loaded once, at the top of this file."""
    pixels = np.stack([np.asarray(image.convert("L").resize((12, 12)), np.float32).ravel() for image in images])
    return pixels - pixels.mean(axis=1, keepdims=True)
