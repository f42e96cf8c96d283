"""Drawn chest films, equalised and saved as MIMIC-CXR-JPG's are."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from likecase.cohort.phantoms.films import Anatomy, draw_frontal

# Grain sets a film's file size, and with it the part of decoding that no shortcut can skip.
GRAIN, QUALITY = 2, 95


def write_films(folder: Path, count: int, size: tuple[int, int], rng: np.random.Generator) -> list[Path]:
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for path in paths:
        film = np.asarray(ImageOps.equalize(draw_frontal(Anatomy.random(rng), [], rng)[0]).resize(size))
        grainy = film + GRAIN * rng.standard_normal(film.shape, dtype=np.float32)
        Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(path, quality=QUALITY)
    return paths
