"""DICOM files, as a viewer shows them."""

from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom.pixels import apply_color_lut, pixel_array

from likecase.readers.images import geometry, jpeg
from likecase.readers.images.depth import to_bytes
from likecase.readers.images.grey_levels import grey_levels
from likecase.readers.images.limits import MAX_PIXELS, ImageError, several, too_large
from likecase.readers.images.tags import words

ASSUMED_IF_ABSENT = {"SamplesPerPixel": 1, "PixelRepresentation": 0, "PlanarConfiguration": 0}
# Masks and maps of dose can be read, but nobody who names their study's folder means them.
OVERLAYS = ("SEG", "RTDOSE")
# A slide's overview, once called its localizer, is a photograph of the whole glass with the label on it.
SLIDE_PHOTOGRAPHS = {"LABEL", "OVERVIEW", "LOCALIZER"}


def read_header(path: Path) -> pydicom.Dataset:
    # `force` admits old files, which have no preamble.
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def holds_image(path: Path) -> bool:
    header = read_header(path)
    return not _other_object(header) and header.get("Modality") not in OVERLAYS


def _other_object(header: pydicom.Dataset) -> str | None:
    """Says what the file is if it is not meant to hold a picture of the patient. A damaged image is meant to."""
    kind = pydicom.uid.UID(str(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or ""))
    is_slide = kind == pydicom.uid.VLWholeSlideMicroscopyImageStorage or header.get("Modality") == "SM"
    if header.get("SpecimenLabelInImage") == "YES" or (is_slide and SLIDE_PHOTOGRAPHS & {*words(header, "ImageType")}):
        return "a photograph of a slide's label or of its whole glass, which may show the patient's name"
    # A file that is cut short may name no class, or the start of one.
    if "SOPInstanceUID" not in header and kind != pydicom.uid.MediaStorageDirectoryStorage:
        return None
    if not kind or "Image Storage" in kind.name or (header.get("Rows") and "Spectroscopy" not in kind.name):
        return None
    return f"a DICOM object with no image ({kind.name if kind.keyword else 'of an unknown class'})"


def decode(path: Path) -> Image.Image:
    header = read_header(path)
    if other := _other_object(header):
        raise ImageError(path, f"it is {other}; use the file of the image itself")
    if not header.get("Rows") or not header.get("Columns"):
        raise ImageError(path, "it is not a DICOM file that holds an image")
    width, height = geometry.square_size(header)
    if width * height > MAX_PIXELS:
        raise too_large(path)
    # A slide's level is stored in tiles, and one that fits in a single tile is padded to fill it.
    rows, columns = header.get("TotalPixelMatrixRows") or 0, header.get("TotalPixelMatrixColumns") or 0
    if rows > header.Rows or columns > header.Columns:
        raise ImageError(
            path, "it is a slide's level in several tiles; use the slide's thumbnail, or export an overview"
        )
    if (frames := int(header.get("NumberOfFrames") or 1)) > 1:
        raise several(path, frames, "frames")
    image = _picture(path)
    if rows and columns:
        return image.crop((0, 0, columns, rows))
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.BICUBIC)
    return geometry.upright(image, header)


def _picture(path: Path) -> Image.Image:
    file = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in file.file_meta:
        file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    for keyword, value in (ASSUMED_IF_ABSENT | {"BitsStored": file.get("BitsAllocated")}).items():
        if not file.get(keyword):
            setattr(file, keyword, value)
    if not file.get("PhotometricInterpretation"):
        raise ImageError(path, "it has no PhotometricInterpretation to tell black from white; export it again")
    file.PhotometricInterpretation = file.PhotometricInterpretation.upper()
    pixels = _stored_values(file)
    if pixels.size > file.Rows * file.Columns * file.SamplesPerPixel:
        raise several(path, len(pixels), "frames")
    unshuttered = geometry.within_shutters(file)
    if file.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(pixels, file)[..., :3]
        colours = to_bytes(colours, (0, 65535 if colours.max() > 255 else 255))
    elif pixels.ndim == 3:
        colours = to_bytes(pixels, (0, 2**file.BitsStored - 1))
    else:
        return Image.fromarray(grey_levels(pixels, file, unshuttered))
    if not unshuttered.all():
        colours[~unshuttered] = 0
    return Image.fromarray(colours)


def _stored_values(file: pydicom.Dataset) -> np.ndarray:
    if file.file_meta.TransferSyntaxUID in jpeg.SYNTAXES:
        return jpeg.decode_pixels(file)
    # Old files may keep their values in the upper bits of each word, which pydicom would cut off.
    shift = (file.get("HighBit") or 0) + 1 - file.BitsStored
    if shift <= 0 or file.HighBit >= file.BitsAllocated:
        return file.pixel_array
    whole = pixel_array(file, correct_unused_bits=False)
    return file.pixel_array if (whole % 2**shift).any() else whole >> shift
