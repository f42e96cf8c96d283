"""From a DICOM file's stored values to grey levels (DICOM PS3.3, C.11). A tag that cannot be used counts as absent."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset

from likecase.readers.images.depth import to_bytes
from likecase.readers.images.tags import numbers

# A window that leaves less of the picture than this between black and white was set for other values.
LEAST_SHOWN = 0.01
# So was one that is so wide that the whole picture spans fewer of the 256 grey levels than this.
LEAST_LEVELS = 32


def grey_levels(stored: np.ndarray, file: Dataset, unshuttered: np.ndarray) -> np.ndarray:
    """The 8-bit picture, by the first lookup table or window that shows it, or else by its range.

    Padding and what lies behind a shutter are black, and set no range.
    """
    picture = unshuttered & ~_padding(stored, file)
    if not picture.any():
        picture = unshuttered
    values = _rescaled(stored[picture], file)
    grey = next((shown for shown in _views(values, file) if _shows_picture(shown)), None)
    if grey is None:
        grey = values if stored.dtype == values.dtype == np.uint8 and file.BitsStored == 8 else to_bytes(values)
    inverted = file.PhotometricInterpretation == "MONOCHROME1" or file.get("PresentationLUTShape") == "INVERSE"
    whole = np.zeros(stored.shape, np.uint8)
    whole[picture] = 255 - grey if inverted else grey
    return whole


def _padding(stored: np.ndarray, file: Dataset) -> np.ndarray:
    """Marks the pixels that the header declares to lie outside the picture."""
    declared = numbers(file, "PixelPaddingValue") + numbers(file, "PixelPaddingRangeLimit")
    # The cast mends a negative value that was written as unsigned, and the reverse.
    limits = np.array(declared, np.int64).astype(np.int16 if stored.dtype.kind == "i" else np.uint16)
    return (stored >= limits.min()) & (stored <= limits.max()) if limits.size else np.zeros(stored.shape, bool)


def _rescaled(stored: np.ndarray, file: Dataset) -> np.ndarray:
    for values in _looked_up(stored, file, "ModalityLUTSequence"):
        return values
    slope, intercept = numbers(file, "RescaleSlope"), numbers(file, "RescaleIntercept")
    if not slope and not intercept:
        return stored
    return stored * (slope[0] if any(slope[:1]) else 1.0) + sum(intercept[:1])


def _views(values: np.ndarray, file: Dataset) -> Iterator[np.ndarray]:
    """The picture through each of the file's lookup tables, then through each of its windows."""
    yield from map(to_bytes, _looked_up(values, file, "VOILUTSequence"))
    function = file.get("VOILUTFunction")
    for centre, width in zip(numbers(file, "WindowCenter"), numbers(file, "WindowWidth"), strict=False):
        if width <= 0:
            continue
        if function == "SIGMOID":
            yield to_bytes(np.tanh(2 * (values - centre) / width), (-1, 1))
        else:
            # The default function is meant for whole numbers, and has no meaning for a width under 1.
            step = 0 if function == "LINEAR_EXACT" or width <= 1 else 1
            yield to_bytes(values, (centre - width / 2, centre + width / 2 - step))


def _shows_picture(grey: np.ndarray) -> bool:
    return bool(np.ptp(grey) >= LEAST_LEVELS and ((grey > 0) & (grey < 255)).mean() >= LEAST_SHOWN)


def _looked_up(values: np.ndarray, file: Dataset, sequence: str) -> Iterator[np.ndarray]:
    """The values through each whole table of a sequence. Pydicom's own lookup wraps round in an 8-bit table."""
    for item in file.get(sequence) or []:
        descriptor = numbers(item, "LUTDescriptor")
        if len(descriptor) != 3 or not (data := item.get("LUTData")):
            continue
        length, first = int(descriptor[0]) % 2**16 or 2**16, int(descriptor[1])
        if first >= 2**15 and (file.PixelRepresentation or values.min() < 0):
            first -= 2**16
        word = "<u2" if file.file_meta.TransferSyntaxUID.is_little_endian else ">u2"
        table = np.frombuffer(data, word, len(data) // 2) if isinstance(data, bytes) else np.array(data, ndmin=1)
        if descriptor[2] <= 8 and len(table) < length:  # two entries to a word
            table = table.astype("<u2").view(np.uint8)
        if len(table) >= length:
            yield table[(values.round().astype(np.int64) - first).clip(0, length - 1)]
