"""DICOM files, as a viewer shows them."""

from pathlib import Path

import pydicom
from PIL import Image
from pydicom.pixels import apply_color_lut

from likecase.readers.images import jpeg
from likecase.readers.images.depth import to_bytes
from likecase.readers.images.grey_levels import grey_levels
from likecase.readers.images.limits import MAX_PIXELS, ImageError, too_large


def read_header(path: Path) -> pydicom.Dataset:
    # `force` admits old files, which have no preamble.
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def decode(path: Path) -> Image.Image:
    header = read_header(path)
    if not header.get("Rows") or not header.get("Columns"):
        raise ImageError(path, "it is not a DICOM file that holds an image")
    if header.Rows * header.Columns > MAX_PIXELS:
        raise too_large(path)
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise ImageError(path, f"it has {header.NumberOfFrames} frames; export the one that the report is about")
    file = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in file.file_meta:
        file.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    usual = {"SamplesPerPixel": 1, "PixelRepresentation": 0, "BitsStored": file.get("BitsAllocated")}
    for keyword, value in usual.items():
        if file.get(keyword) is None:
            setattr(file, keyword, value)
    if not file.get("PhotometricInterpretation"):
        raise ImageError(path, "it has no PhotometricInterpretation to tell black from white; export it again")
    pixels = jpeg.decode_pixels(file) if file.file_meta.TransferSyntaxUID in jpeg.SYNTAXES else file.pixel_array
    if file.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(pixels, file)[..., :3]
        return Image.fromarray(to_bytes(colours, (0, 65535 if colours.max() > 255 else 255)))
    if pixels.ndim == 3:
        return Image.fromarray(to_bytes(pixels, (0, 2**file.BitsStored - 1)))
    return Image.fromarray(grey_levels(pixels, file))
