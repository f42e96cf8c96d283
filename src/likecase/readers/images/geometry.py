"""A DICOM picture's shutters (DICOM PS3.3, C.7.6.11), the shape of its pixels, and its orientation (C.7.6.1.1.1)."""

import numpy as np
from PIL import Image, ImageDraw
from pydicom import Dataset

from likecase.readers.images.grey_levels import LEAST_SHOWN
from likecase.readers.images.tags import numbers, words

# Each gives a pixel's height and then its width. The first that can be used counts.
SPACINGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio")
# Pixels that are nearer to square than this are left alone, and a ratio beyond the other limit is a mistake.
SQUARE_WITHIN, MOST_OBLONG = 0.01, 20
EDGES = ("UpperHorizontal", "LowerHorizontal", "LeftVertical", "RightVertical")

# Breasts, teeth, hands and feet are hung by rules of their own, and animals' directions have other letters.
SHOWN_AS_STORED = {
    "Modality": {"MG", "IO"},
    "BodyPartExamined": {"BREAST", "HAND", "FINGER", "THUMB", "WRIST", "FOOT", "TOE"},
    "AnatomicalOrientationType": {"QUADRUPED"},
}
OPPOSITE = dict(zip("LRPAHF", "RLAPFH", strict=True))


def within_shutters(file: Dataset) -> np.ndarray:
    """Marks the pixels that every shutter leaves open. One that would hide the whole picture counts as absent."""
    shown = np.ones((file.Rows, file.Columns), bool)
    for shape in words(file, "ShutterShape"):
        if (narrowed := shown & _opening(file, shape)).mean() >= LEAST_SHOWN:
            shown = narrowed
    return shown


def _opening(file: Dataset, shape: str) -> np.ndarray | bool:
    row, column = np.ogrid[1 : file.Rows + 1, 1 : file.Columns + 1]
    if shape == "RECTANGULAR":
        edges = [numbers(file, f"Shutter{edge}Edge") for edge in EDGES]
        if all(edges):
            upper, lower, left, right = (edge[0] for edge in edges)
            return (upper <= row) & (row <= lower) & (left <= column) & (column <= right)
    elif shape == "CIRCULAR":
        centre, radius = numbers(file, "CenterOfCircularShutter"), numbers(file, "RadiusOfCircularShutter")
        if len(centre) == 2 and radius:
            # The radius is counted in pixels along a row.
            return (column - centre[1]) ** 2 <= radius[0] ** 2 - ((row - centre[0]) * _pixel_height(file)) ** 2
    elif shape == "POLYGONAL":
        vertices = numbers(file, "VerticesOfThePolygonalShutter")
        if len(vertices) >= 6 and len(vertices) % 2 == 0:
            mask = Image.new("1", (file.Columns, file.Rows))
            corners = [(x - 1, y - 1) for y, x in zip(vertices[::2], vertices[1::2], strict=True)]
            ImageDraw.Draw(mask).polygon(corners, fill=1)
            return np.asarray(mask)
    return True


def square_size(file: Dataset) -> tuple[int, int]:
    """The picture's width and height in square pixels. The coarser side is stretched, so that no detail is lost."""
    height = _pixel_height(file)
    return round(file.Columns * max(1 / height, 1)), round(file.Rows * max(height, 1))


def _pixel_height(file: Dataset) -> float:
    """A pixel's height as a multiple of its width."""
    for keyword in SPACINGS:
        sides = numbers(file, keyword)
        if len(sides) == 2 and min(sides) > 0 and max(sides) <= MOST_OBLONG * min(sides):
            return sides[0] / sides[1] if max(sides) > (1 + SQUARE_WITHIN) * min(sides) else 1
    return 1


def upright(image: Image.Image, file: Dataset) -> Image.Image:
    """Puts the head at the top, or the front in an axial slice, and the patient's left on the right.

    A lateral view may face either way, so it is turned but never mirrored.
    """
    if any(kinds.intersection(words(file, keyword)) for keyword, kinds in SHOWN_AS_STORED.items()):
        return image
    right, down = _directions(file)
    bottom = "F" if {right, down} & {"H", "F"} else "P"
    for _ in range(4):
        if down == bottom:
            break
        image, right, down = image.transpose(Image.Transpose.ROTATE_270), OPPOSITE[down], right
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if right == "R" else image


def _directions(file: Dataset) -> tuple[str, str]:
    """The sides of the patient that lie at the picture's right and at its bottom. The usual ones are the default."""
    cosines = numbers(file, "ImageOrientationPatient")
    if len(cosines) == 6 and any(cosines[:3]) and any(cosines[3:]):
        sides = ["LPHRAF"[np.concatenate([axis, -axis]).argmax()] for axis in np.reshape(cosines, (2, 3))]
    else:
        # An oblique view has several letters for a side, of which the first is the main one.
        sides = [side[:1] for side in words(file, "PatientOrientation")]
    if len(sides) == 2 and set(sides) <= set(OPPOSITE) and sides[0] not in (sides[1], OPPOSITE[sides[1]]):
        return sides[0], sides[1]
    return "L", "F"
