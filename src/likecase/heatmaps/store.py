"""`heatmaps.json`: each map at the tower's own resolution, with its place on the uncropped image."""

from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import BaseModel

from likecase.core.files import FORMAT_VERSION, atomic_write

FILE = "heatmaps.json"


class HeatMap(BaseModel):
    concept: str
    grid: list[list[int]]
    """One value from 0 to 255 for each patch, row by row."""
    box: tuple[float, float, float, float]
    """The left, top, right and bottom of what the tower saw, as fractions of the image's width and height."""
    encoder: str = ""

    def on_image(self, width: int, height: int) -> np.ndarray:
        """[height, width], from 0 to 1. It is 0 where the tower's crop left the image out."""
        left, top, right, bottom = np.round(np.multiply(self.box, (width, height, width, height))).astype(int)
        patches = Image.fromarray(np.array(self.grid, np.float32) / 255)
        placed = Image.new("F", (width, height))
        seen = (max(1, right - left), max(1, bottom - top))
        placed.paste(patches.resize(seen, Image.Resampling.BILINEAR), (left, top))
        return np.asarray(placed)


class HeatMaps(BaseModel):
    cases: dict[str, list[HeatMap]] = {}
    skipped: str = ""
    """Why there are none."""
    format_version: int = FORMAT_VERSION


def write_heatmaps(folder: Path, maps: HeatMaps) -> None:
    with atomic_write(folder / FILE) as temporary:
        temporary.write_text(maps.model_dump_json(), encoding="utf-8")


def read_heatmaps(folder: Path) -> HeatMaps:
    return HeatMaps.model_validate_json((folder / FILE).read_bytes())
