"""From any bit depth to 8 bits."""

import numpy as np


def to_bytes(values: np.ndarray, span: tuple[float, float] | None = None) -> np.ndarray:
    """Maps `span` to 0..255. By default it is the values' own range, since few 16-bit files use all their bits."""
    if span is None:
        finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
        span = float(finite.min()), float(finite.max())
    black, white = span
    scaled = values.astype(np.float32)
    scaled -= black
    scaled *= 255 / ((white - black) or 1)
    return np.nan_to_num(scaled, copy=False).clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)
