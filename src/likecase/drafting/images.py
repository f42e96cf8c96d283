"""Finds the images among the files and folders that a user names."""

from collections.abc import Iterable
from pathlib import Path

from likecase.core.errors import UserError
from likecase.readers.images.load import holds_image

MOST_IMAGES = 10_000


def find_images(paths: Iterable[str | Path]) -> list[Path]:
    """Lists the images: a named file whatever it is called, and those at any depth in a folder."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        inside = [file for file in sorted(path.rglob("[!.]*")) if _is_image(file)] if path.is_dir() else [path]
        if not inside:
            raise UserError(f"{path} holds no image.")
        found += inside
    if len(found) > MOST_IMAGES:
        raise UserError(f"{len(found):,} images are over the limit of {MOST_IMAGES:,}. Make them a `table` data set.")
    return list(dict.fromkeys(found))


def _is_image(path: Path) -> bool:
    return path.is_file() and path.name != "DICOMDIR" and holds_image(path)
