"""Any supported file as an upright 8-bit image."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from likecase.readers.images.depth import to_bytes
from likecase.readers.images.frames import open_picture
from likecase.readers.images.limits import MAX_PIXELS, ImageError, too_large

DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
PLAIN_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif")
SLIDE_SUFFIXES = (".svs", ".ndpi", ".scn", ".bif", ".qptiff", ".btf", ".tf8", ".ptif")
IMAGE_SUFFIXES = (*PLAIN_SUFFIXES, *DICOM_SUFFIXES, *SLIDE_SUFFIXES)
# The first two are a JPEG and a TIFF, but of a preview or the label: the tissue lies in a folder beside them.
UNREAD_SLIDES = (".mrxs", ".vsi", ".vms", ".vmu", ".czi", ".isyntax")
WHITE_IS_ZERO = 0


def load_image(path: str | Path, at_least: int | None = None) -> Image.Image:
    """Reads a PNG, JPEG, TIFF or DICOM file as RGB, and a slide as its overview, or raises `ImageError`.

    For speed, `at_least` lets the decoder shrink the shorter side as far as that, and lets a grey image stay grey.
    """
    path = Path(path)
    if path.suffix.lower() in UNREAD_SLIDES:
        raise ImageError(path, "slides of this format are not read; export an overview, or a pyramidal TIFF")
    try:
        if is_dicom(path):
            from likecase.readers.images import dicom  # pydicom is slow to import, and few data sets need it

            image = dicom.decode(path)
        else:
            image = _decode(path, at_least)
    except (ImageError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except UnidentifiedImageError:
        raise ImageError(path, "it is not a PNG, JPEG, TIFF or DICOM file") from None
    except Exception as error:  # decoders meet damaged files with errors of every class
        cause = getattr(error, "strerror", None) or f"it cannot be decoded ({' '.join(str(error).split())[:200]})"
        raise ImageError(path, cause) from error
    return image if at_least or image.mode == "RGB" else image.convert("RGB")


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    # A file from before the preamble begins with an element of group 2 or 8.
    return start[128:] == b"DICM" or (path.suffix.lower() in DICOM_SUFFIXES and start[:2] in (b"\x02\0", b"\x08\0"))


def holds_image(path: Path) -> bool:
    """Whether a file that lies in a folder is meant as an image. A damaged one is, so that reading it names the fault.

    Scanners often write DICOM files with no suffix, beside an index, reports and labels that are DICOM too.
    """
    if not is_dicom(path):
        return path.suffix.lower() in IMAGE_SUFFIXES
    from likecase.readers.images import dicom  # pydicom is slow to import, and few data sets need it

    try:
        return dicom.holds_image(path)
    except Exception:  # pydicom meets a damaged header with errors of every class
        return True


def dicom_tags(path: Path, tags: Sequence[str]) -> list[str]:
    """The values of these tags, which are blank where the header lacks them or the file is not DICOM."""
    if not is_dicom(path):
        return [""] * len(tags)
    from likecase.readers.images.dicom import read_header  # pydicom is slow to import, and few data sets need it

    header = read_header(path)
    return [str(header.get(tag) or "").strip() for tag in tags]


def _decode(path: Path, at_least: int | None) -> Image.Image:
    with path.open("rb") as file:
        image = open_picture(file, path)
        if image.width * image.height > MAX_PIXELS:
            raise too_large(path)
        if at_least:
            image.draft(None, (at_least, at_least))
        truncated_to_high_byte = any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
        negative = _is_negative(image)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        grey = to_bytes(np.asarray(image))
        return Image.fromarray(255 - grey if negative else grey)
    flat = _flatten(image)
    if truncated_to_high_byte and (brightest := int(np.asarray(flat).max())) < 128:
        return Image.fromarray(to_bytes(np.asarray(flat), (0, brightest)))
    return flat


def _is_negative(image: Image.Image) -> bool:
    """Pillow inverts such a TIFF by itself only up to 8 bits."""
    return image.format == "TIFF" and image.getexif().get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO


def _flatten(image: Image.Image) -> Image.Image:
    """Gives mode L or RGB. What is transparent becomes the usual ground: black for a film, white for a slide."""
    mode, ground = ("L", "black") if image.mode in ("1", "L", "LA") else ("RGB", "white")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, ground), image.convert("RGBA")).convert(mode)
    return image.convert(mode)
