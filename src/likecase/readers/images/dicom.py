"""DICOM files, as a viewer shows them."""

from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi, apply_windowing

from likecase.readers.images.depth import to_bytes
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
    pixels = file.pixel_array
    if file.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(pixels, file)[..., :3]
        return Image.fromarray(to_bytes(colours, (0, 65535 if colours.max() > 255 else 255)))
    if pixels.ndim == 3:
        return Image.fromarray(to_bytes(pixels, (0, 2**file.BitsStored - 1)))
    grey = _grey_levels(apply_modality_lut(pixels, file), file)
    inverted = file.PhotometricInterpretation == "MONOCHROME1" or file.get("PresentationLUTShape") == "INVERSE"
    return Image.fromarray(255 - grey if inverted else grey)


def _grey_levels(values: np.ndarray, file: pydicom.Dataset) -> np.ndarray:
    if file.get("VOILUTSequence"):
        return to_bytes(apply_voi(values.round().astype(np.int32), file))
    if file.get("WindowWidth") and file.get("WindowCenter") is not None:
        black, white = apply_windowing(np.array([-np.inf, np.inf]), file)
        return to_bytes(apply_windowing(values, file), (black, white))
    return values if values.dtype == np.uint8 and file.BitsStored == 8 else to_bytes(values)
