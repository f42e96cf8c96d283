"""Synthetic H&E fields in the layout of ARCH. `truth.csv` names each image's pattern. The captions are invented."""

import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFilter

from likecase.cohort.phantoms.canvas import SIZE, clouds
from likecase.core.files import write_json
from likecase.core.hashing import digest

EOSIN, PALE, HAEMATOXYLIN, BLOOD, GLASS = (
    (228, 150, 190),
    (238, 200, 220),
    (78, 44, 130),
    (205, 50, 75),
    (246, 242, 246),
)
Pen = ImageDraw.ImageDraw
Colour = tuple[int, int, int]

DESCRIPTIONS = {
    "glands": ("Round glands lined by columnar epithelium", "Tubular glands with open lumens and basal nuclei"),
    "fat": ("Mature adipose tissue with large clear cells", "Sheets of fat cells with thin membranes"),
    "lymphoid": ("Dense infiltrate of small lymphocytes", "Lymphoid tissue with crowded dark nuclei"),
    "spindle": ("Spindle cells arranged in long fascicles", "Parallel bundles of spindle cells with elongated nuclei"),
    "vessels": ("Dilated vessels filled with red blood cells", "Congested vascular spaces in loose stroma"),
}
SAMPLES = ("a core biopsy", "an excision", "a resection margin", "a punch biopsy", "a frozen section", "a deeper level")
REMARKS = ("No necrosis is seen.", "Mitoses are absent.", "There is no atypia.", "The pattern is uniform.")
STAINS = ("H&E stain.", "Haematoxylin and eosin.", "H&E, medium power.")


def draw_slides(out: Path, figures: int, seed: int) -> None:
    """Figures go to the two sets in turn. A book's figure has up to three panels, which share its caption."""
    captions: dict[str, list[dict[str, str]]] = {"books": [], "pubmed": []}
    truth = []
    for name in captions:
        (out / f"{name}_set" / "images").mkdir(parents=True, exist_ok=True)
    for number in range(figures):
        rng = np.random.default_rng(int(digest([seed, "slide", number]), 16))
        pattern = list(PATTERNS)[number % len(PATTERNS)]
        parts = [rng.choice(choices) for choices in (DESCRIPTIONS[pattern], SAMPLES, REMARKS, STAINS)]
        caption = "{} in {}. {} {}".format(*parts)
        name, suffix = ("pubmed", "jpg") if number % 2 else ("books", "png")
        panels = int(rng.integers(1, 4)) if name == "books" else 1
        for letter in "ABC"[:panels] if panels > 1 else ["Single"]:
            case_id = str(uuid.UUID(bytes=rng.bytes(16), version=4))
            _draw_field(pattern, rng).save(out / f"{name}_set" / "images" / f"{case_id}.{suffix}")
            figure = {"figure_id": f"{number:02}", "letter": letter} if name == "books" else {}
            captions[name].append({**figure, "caption": caption, "uuid": case_id})
            truth.append((case_id, pattern))
    for name, entries in captions.items():
        write_json(out / f"{name}_set" / "captions.json", dict(enumerate(entries)))
    pd.DataFrame(truth, columns=["case_id", "pattern"]).to_csv(out / "truth.csv", index=False)


def _draw_field(pattern: str, rng: np.random.Generator) -> Image.Image:
    fibres = (0.5 + 0.2 * clouds(rng, 12) + 0.2 * clouds(rng, 70)).clip(0, 1)[..., None]
    image = Image.fromarray((fibres * EOSIN + (1 - fibres) * PALE).astype(np.uint8))
    pen = ImageDraw.Draw(image)
    for point in _scatter(rng, 120):
        _cell(pen, point, 3, 1.5, rng.uniform(0, np.pi), HAEMATOXYLIN)
    PATTERNS[pattern](pen, rng)
    stained = np.asarray(image.filter(ImageFilter.GaussianBlur(0.7))) * rng.uniform(0.95, 1.03, 3)
    return Image.fromarray((stained + rng.normal(0, 3, (SIZE, SIZE, 1))).clip(0, 255).astype(np.uint8))


def _scatter(rng: np.random.Generator, count: int) -> np.ndarray:
    """Points are complex numbers, which makes turning a shape one product."""
    return rng.uniform(0, SIZE, count) + 1j * rng.uniform(0, SIZE, count)


def _lattice(rng: np.random.Generator, gap: float) -> np.ndarray:
    row, column = np.mgrid[-1 : SIZE / gap + 2, -1 : SIZE / gap + 2].reshape(2, -1)
    return gap * (column + row % 2 / 2 + 0.87j * row + _scatter(rng, len(row)) / SIZE / 4 + _scatter(rng, 1) / SIZE / 2)


def _ring(count: int) -> np.ndarray:
    return np.linspace(0, 2 * np.pi, count, endpoint=False)


def _cell(pen: Pen, centre: complex, length: float, width: float, angle: float, colour: Colour) -> None:
    outline = centre + np.exp(1j * angle) * (length * CIRCLE.real + 1j * width * CIRCLE.imag)
    pen.polygon(outline.view(np.float64).tolist(), fill=colour)


def _glands(pen: Pen, rng: np.random.Generator) -> None:
    for centre in _lattice(rng, 74):
        radius = rng.uniform(23, 31)
        _cell(pen, centre, radius, radius, 0, (196, 130, 190))
        _cell(pen, centre, radius * 0.5, radius * 0.35, rng.uniform(0, np.pi), GLASS)
        for angle in _ring(22):
            _cell(pen, centre + (radius - 5) * np.exp(1j * angle), 4.5, 2, angle, HAEMATOXYLIN)


def _fat(pen: Pen, rng: np.random.Generator) -> None:
    for centre in _lattice(rng, 36):
        angle, length, width = rng.uniform((0, 18, 16), (np.pi, 22, 19))
        _cell(pen, centre, length + 1.5, width + 1.5, angle, EOSIN)
        _cell(pen, centre, length, width, angle, GLASS)


def _lymphoid(pen: Pen, rng: np.random.Generator) -> None:
    for centre in _scatter(rng, 1500):
        _cell(pen, centre, 3.2, 3, 0, HAEMATOXYLIN if rng.random() < 0.7 else (125, 85, 165))


def _spindle(pen: Pen, rng: np.random.Generator) -> None:
    direction = rng.uniform(0, np.pi)
    for count, length, colour in (400, 22, (214, 115, 165)), (300, 8, HAEMATOXYLIN):
        for centre in _scatter(rng, count):
            _cell(pen, centre, length, 1.6, direction + 0.4 * np.sin(centre.real / 50), colour)


def _vessels(pen: Pen, rng: np.random.Generator) -> None:
    for centre in _lattice(rng, 92):
        radius = rng.uniform(20, 36)
        _cell(pen, centre, radius + 4, radius + 4, 0, (200, 110, 160))
        _cell(pen, centre, radius, radius, 0, GLASS)
        for reach, turn in rng.random((int(radius**2 / 9), 2)):
            _cell(pen, centre + (radius - 3) * reach**0.5 * np.exp(2j * np.pi * turn), 2.4, 2.4, 0, BLOOD)


CIRCLE = np.exp(1j * _ring(16))
PATTERNS: dict[str, Callable[[Pen, np.random.Generator], None]] = {
    "glands": _glands,
    "fat": _fat,
    "lymphoid": _lymphoid,
    "spindle": _spindle,
    "vessels": _vessels,
}
