"""Opens a file at the picture that it is about, since the first one may be a label, a preview or one of many."""

import contextlib
import re
from pathlib import Path
from typing import BinaryIO

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from likecase.readers.images.limits import several

# Pillow knows many more, and hands some of them to outside programs.
FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF")
# A TIFF of one page holds more pictures if it has SubIFDs, ImageDepth, MetaMorph's planes or Hamamatsu's long offsets,
TAGS_OF_MORE = {330, 32997, 33629, 65420}
# or if ImageJ, OME, Leica or tifffile may have declared them in its description.
DESCRIBES_MORE = re.compile(r'images=|OME>|</scn>|"truncated"')


def open_picture(file: BinaryIO, path: Path) -> Image.Image:
    start = file.read(4)
    file.seek(0)
    if start in TiffImagePlugin.PREFIXES:
        return _open_tiff(file, path, is_big=b"+" in start)
    image = Image.open(file, formats=FORMATS)
    frames = _views(image) if image.format == "MPO" else getattr(image, "n_frames", 1)
    if frames > 1:
        raise several(path, frames, "frames")
    return Image.open(file, formats=FORMATS) if image.format == "MPO" else image


def _views(image: Image.Image) -> int:
    """Counts a JPEG's full pictures. Cameras append smaller previews and grey depth maps to an ordinary photograph."""
    area, mode, views = image.width * image.height, image.mode, 1
    # An editor may drop what was appended and keep its index.
    with contextlib.suppress(EOFError, OSError, SyntaxError, ValueError):
        while True:
            image.seek(image.tell() + 1)
            views += image.width * image.height >= area and image.mode in (mode, "RGB")
    return views


def _open_tiff(file: BinaryIO, path: Path, is_big: bool) -> Image.Image:
    image = None
    # Pillow fails in many ways on a TIFF that it cannot read. `Image.open` would also refuse a slide for its size.
    with contextlib.suppress(Exception):
        opened = TiffImagePlugin.TiffImageFile(file)
        image = None if opened.info["compression"] == "webp" else opened  # its libtiff is built without WebP
    # Pillow does not see the SubIFDs of a BigTIFF.
    if image and not is_big and _is_one_picture(image):
        return image
    from likecase.readers.images import tiff  # tifffile is slow to import, and few data sets need it

    return tiff.open_picture(path, image)


def _is_one_picture(image: TiffImagePlugin.TiffImageFile) -> bool:
    tags = image.tag_v2
    grey_channels = tags.get(Tag.PhotometricInterpretation, 0) < 2 and tags.get(Tag.SamplesPerPixel, 1) > 1
    described = DESCRIBES_MORE.search(str(tags.get(Tag.ImageDescription)))
    return not (image.is_animated or grey_channels or described or TAGS_OF_MORE.intersection(tags))
