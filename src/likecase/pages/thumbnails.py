"""Small copies of the images that a page shows. Only pixels are copied, never a file's headers or its name."""

import io
import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from likecase.core.progress import Progress
from likecase.core.read_ahead import read_ahead
from likecase.pages.markup import data_url
from likecase.readers.images.limits import ImageError
from likecase.readers.images.load import load_image

log = logging.getLogger(__name__)
CASE_SIDE, NEIGHBOUR_SIDE = 512, 224
PER_PACK = 32


class Thumbnails:
    """Numbers each image as it is first asked for, and makes it once, at the largest size asked."""

    def __init__(self) -> None:
        self._wanted: dict[Path, tuple[int, int]] = {}

    def number(self, image: str | Path, side: int) -> int:
        number, known = self._wanted.get(Path(image), (len(self._wanted), 0))
        self._wanted[Path(image)] = number, max(side, known)
        return number

    def packs(self, workers: int = 1) -> Iterator[tuple[str, list[str | None]]]:
        """Each pack's name and data URLs. An image that cannot be read is None, and the page says so in its place."""
        wanted = [(path, side) for path, (_, side) in self._wanted.items()]
        progress, unreadable = Progress("making thumbnails", len(wanted)), 0
        thumbnails = read_ahead(lambda pair: _thumbnail(*pair), wanted, workers, PER_PACK)
        for start in range(0, len(wanted), PER_PACK):
            pack = list(islice(thumbnails, PER_PACK))
            unreadable += pack.count(None)
            progress.advance(len(pack))
            yield f"images-{start // PER_PACK}", pack
        if unreadable:
            log.warning("%d of %d images could not be read, and are missing from the page", unreadable, len(wanted))


def _thumbnail(path: Path, side: int) -> str | None:
    try:
        image = load_image(path, at_least=side)
    except ImageError:
        return None
    image.thumbnail((side, side))
    image.info.clear()
    content = io.BytesIO()
    image.save(content, "JPEG", quality=80)
    return data_url(content.getvalue(), "jpeg")
