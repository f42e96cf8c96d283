"""Describes an image in a way that outlasts a border, a trim, a tilt and a mirroring.

A landmark is the centre of a bright or dark blob, found by the determinant of the Hessian as in SURF. Its code says
where the image around it curves up and where down. That is sampled in proportion to the blob's size, and turned to a
standard side and polarity, so a copy has nearly the same codes in other places.
"""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

SIDE, MIDDLE = 96, 48
COUNT, CODE_BITS = 32, 128
RECORD = np.dtype(
    [
        ("codes", np.uint8, (COUNT, CODE_BITS // 8)),
        ("places", np.uint8, (COUNT, 2)),
        ("middle", np.uint8, MIDDLE**2 // 4),
    ]
)
"""A place is a row and a column in 256ths of the side. Zeros stand for a landmark that the image lacks."""
BLURS = 0.7, 1.4
EVEN_RANGE = 16
# A curvature below this is rounding, whose sign differs from one machine to the next.
FLAT = 0.01
# Labels, frames and the corners that a tilt leaves lie in this margin.
MARGIN = 9
SMALLEST, GROWTH, SIZES = 1.3, 2 ** (1 / 3), 6
# Samples lie further apart and are more blurred far from the landmark, where a stretch moves the image most.
_STEPS = (np.arange(10, dtype=float) - 4.5) / 2
OFFSETS, WIDTHS = 1.2 * np.sinh(_STEPS), 0.24 * np.cosh(_STEPS)
# Codes are looked up by their first bits, which must therefore come from all over the patch.
BIT_ORDER = np.arange(CODE_BITS) * 37 % CODE_BITS
_PIXELS = np.arange(SIDE, dtype=float)
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)


def describe(grey: Image.Image) -> bytes:
    """A RECORD of the image's strongest landmarks, and of the detail in its middle at two bits a pixel."""
    # In single precision, the number of threads would change a few bits.
    inner = _without_border(grey.reduce(max(1, min(grey.size) // (4 * SIDE))))
    pixels = np.asarray(inner.convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR), float)
    record = np.zeros((), RECORD)
    places, sizes, polarities = _blobs(pixels)
    record["codes"][: len(places)] = _codes(pixels, places, sizes, polarities)
    record["places"][: len(places)] = np.round(places * 256 / SIDE)
    middle = slice((SIDE - MIDDLE) // 2, (SIDE + MIDDLE) // 2)
    levels = np.round(1.5 + 1.5 * np.tanh(detail(pixels)[middle, middle])).astype(np.uint8)
    record["middle"] = (levels.reshape(-1, 4) << _SHIFTS).sum(axis=1)
    return record.tobytes()


def detail(pixels: np.ndarray) -> np.ndarray:
    """The texture at about 1/30 of the side, which two patients do not share."""
    band: np.ndarray = gaussian_filter(pixels, BLURS[0]) - gaussian_filter(pixels, BLURS[1])
    return band


def middle_of(record: np.ndarray) -> np.ndarray:
    """The record's detail as a square of numbers around zero."""
    levels = (record["middle"][:, None] >> _SHIFTS & 3).reshape(MIDDLE, MIDDLE)
    centred: np.ndarray = levels - levels.mean()
    return centred


def places_of(record: np.ndarray) -> np.ndarray:
    """The record's landmarks, in pixels from the corner of its middle."""
    places: np.ndarray = record["places"] * (SIDE / 256) - (SIDE - MIDDLE) // 2
    return places


def _without_border(grey: Image.Image) -> Image.Image:
    """Drops the outer rows and columns that are of one shade. Bars on two sides can hide those on the others."""
    pixels = np.asarray(grey)
    for _ in range(4):
        uneven = np.flatnonzero(np.ptp(pixels, axis=1) > EVEN_RANGE)
        pixels = (pixels[uneven[0] : uneven[-1] + 1] if len(uneven) else pixels).T
    return Image.fromarray(pixels)


def _blurs(centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """For each centre, the weights of a Gaussian mean over a line of pixels. The floor avoids slow subnormals."""
    weights = np.exp(np.maximum(-0.5 * ((_PIXELS - centres[..., None]) / widths[..., None]) ** 2, -30))
    normalised: np.ndarray = weights / weights.sum(axis=-1, keepdims=True)
    return normalised


_SCALES = (SMALLEST * GROWTH ** np.arange(SIZES, dtype=float))[:, None]
_SCALE_SPACE = _blurs(_PIXELS[MARGIN:-MARGIN], _SCALES)


def _blobs(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places and sizes of the strongest blobs, and for each 1 if it is dark or -1 if it is bright."""
    blurred = _SCALE_SPACE @ pixels @ _SCALE_SPACE.mT
    down, across = _curvatures(blurred)
    twist = (blurred[:, 2:, 2:] + blurred[:, :-2, :-2] - blurred[:, 2:, :-2] - blurred[:, :-2, 2:]) / 4
    strength = (down * across - twist**2) * _SCALES[..., None] ** 4
    highest = strength
    for _ in range(3):  # twice as fast as SciPy's maximum_filter
        highest = np.moveaxis(np.maximum(np.maximum(highest[2:], highest[:-2]), highest[1:-1]), 0, -1)
    peaks = np.argwhere((strength[1:-1, 1:-1, 1:-1] == highest) & (highest > 1e-3)) + 1
    peaks = peaks[np.argsort(-strength[*peaks.T], kind="stable")[:COUNT]]
    # A parabola through each peak and its two neighbours places it between the samples.
    after, before = (strength[*(peaks[:, None] + step * np.eye(3, dtype=int)).T].T for step in (1, -1))
    fall = 2 * strength[*peaks.T][:, None] - after - before
    exact = peaks + (after - before) / np.maximum(2 * fall, 1e-9)
    return exact[:, 1:] + MARGIN + 1, SMALLEST * GROWTH ** exact[:, 0], np.sign(across[*peaks.T])


def _codes(pixels: np.ndarray, places: np.ndarray, sizes: np.ndarray, polarities: np.ndarray) -> np.ndarray:
    centres = (places.T[..., None] + sizes[:, None] * OFFSETS).clip(0, SIDE - 1)
    rows, columns = _blurs(centres, sizes[:, None] * WIDTHS)
    patches = rows @ pixels @ columns.mT * polarities[:, None, None]
    mirrored = patches[:, 3:7, 3:5].sum(axis=(1, 2)) > patches[:, 3:7, 5:7].sum(axis=(1, 2))
    patches[mirrored] = patches[mirrored, :, ::-1]
    bits = np.stack(_curvatures(patches), axis=1).reshape(-1, CODE_BITS) > FLAT
    return np.packbits(bits[:, BIT_ORDER], axis=1)


def _curvatures(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The second differences down and across each image, at all but its outermost pixels."""
    return np.diff(images[:, :, 1:-1], 2, axis=1), np.diff(images[:, 1:-1], 2, axis=2)
