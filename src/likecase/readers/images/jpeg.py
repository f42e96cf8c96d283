"""A pydicom plugin for JPEG and JPEG-LS. Of pydicom's own, the only one that reads 12-bit JPEG is under the GPL."""

from typing import Any

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels.decoders.base import Decoder, DecodeRunner

SYNTAXES = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
END_OF_IMAGE = b"\xff\xd9"


def decode_pixels(file: Dataset) -> np.ndarray:
    """The file's stored values, with any colour as RGB."""
    decoder = Decoder(file.file_meta.TransferSyntaxUID)
    decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
    return decoder.as_array(file)[0]


def is_available(syntax: str) -> bool:
    """Tells pydicom which transfer syntaxes the plugin decodes."""
    return syntax in SYNTAXES


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    # libjpeg would fill the rest of a cut stream with grey.
    if END_OF_IMAGE not in stream[stream.rfind(b"\xff\xda") :]:
        raise ValueError("the compressed image is cut short")
    # A stream that claims more pixels than the header does not fit, and so is refused before it is decoded.
    room: Any = bytearray(2 * runner.rows * runner.columns * runner.samples_per_pixel)
    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(stream, out=room)
    else:
        # Naming one space twice leaves the colours as stored: pydicom converts them by the header.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = imagecodecs.jpeg8_decode(stream, colorspace=space, outcolorspace=space, out=room)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    return pixels.tobytes()
