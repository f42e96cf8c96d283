from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.pixels import apply_windowing

from likecase.readers.images.limits import ImageError
from likecase.readers.images.load import load_image
from tests.support.dicoms import write_dicom

RAMP = np.tile(np.arange(256), (64, 1))
DEEP = RAMP.astype(np.uint16) * 16
SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


@pytest.fixture
def shown(tmp_path):
    def show(pixels, *arguments, elements=(), without=(), **tags):
        file = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", pixels, *arguments, **tags))
        for element in elements:
            file.add_new(*element)
        for keyword in without:
            del file[keyword]
        file.save_as(tmp_path / "a.dcm")
        return np.asarray(load_image(tmp_path / "a.dcm"))[..., 0].astype(int)

    return show


def table(descriptor, data):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", descriptor)
    item.add_new("LUTData", "US" if isinstance(data, list) else "OW", data)
    return [item]


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    ("dtype", "padding", "vr", "declared"),
    [
        ("u2", 65535, "US", [65535]),
        ("i2", -2000, "SS", [-2000]),
        ("i2", -32768, "SS", [-32768]),
        ("i2", -2000, "US", [63536]),
        ("u2", 60000, "US", [65535, 50000]),
    ],
)
def test_padding_is_black_and_sets_no_range(shown, photometric, dtype, padding, vr, declared):
    pixels = DEEP.astype(dtype)
    pixels[:4] = padding
    elements = zip(("PixelPaddingValue", "PixelPaddingRangeLimit"), (vr, vr), declared, strict=False)
    grey = shown(pixels, photometric, 16, elements=elements)
    assert (grey[:4] == 0).all()
    assert (grey == (RAMP if photometric == "MONOCHROME2" else 255 - RAMP))[4:].all()


@pytest.mark.parametrize(
    ("centre", "width"), [(128, 256), (40, 400), (32768, 4096), (1000, 2020), (0, 1e9), (32768, 65536)]
)
def test_a_window_that_misses_the_picture_gives_way_to_its_range(shown, centre, width):
    assert (shown(DEEP // 2 + 2000, WindowCenter=centre, WindowWidth=width) == RAMP).all()


def test_a_stale_table_or_window_gives_way_to_the_next_window(shown):
    stale = {"VOILUTSequence": table([2, 9000, 16], [0, 1]), "WindowCenter": [-500, 1020.5], "WindowWidth": [9, 2041]}
    assert (shown(DEEP, **stale) == np.minimum(2 * RAMP, 255)).all()


@pytest.mark.parametrize("function", ["LINEAR", "LINEAR_EXACT", "SIGMOID"])
def test_window_functions_agree_with_pydicom(shown, tmp_path, function):
    grey = shown(RAMP.astype("u2"), WindowCenter=100, WindowWidth=40, VOILUTFunction=function)
    assert np.abs(grey - apply_windowing(RAMP, pydicom.dcmread(tmp_path / "a.dcm")) * 255 / 4095).max() <= 0.51


@pytest.mark.parametrize("sequence", ["VOILUTSequence", "ModalityLUTSequence"])
@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.parametrize("form", ["numbers", "words", "packed"])
def test_lookup_tables_of_any_depth_and_packing(shown, sequence, bits, form):
    falling = (255 - (np.arange(4096) >> 4)).astype("u1" if (form, bits) == ("packed", 8) else "<u2") << (bits - 8)
    lut = table([4096, 0, bits], falling.tolist() if form == "numbers" else falling.tobytes())
    assert (shown(DEEP, **{sequence: lut}) == 255 - RAMP).all()


@pytest.mark.parametrize(
    "tags",
    [
        {"RescaleSlope": None, "RescaleIntercept": None, "WindowCenter": 2040.5, "WindowWidth": 4081},
        {"RescaleSlope": 0, "RescaleIntercept": 0},
        {"RescaleSlope": "0.0002", "RescaleIntercept": 0, "WindowCenter": "0.408", "WindowWidth": "0.816"},
        {"VOILUTSequence": table(None, None)},
        {"ModalityLUTSequence": table([4096, 0, 16], [1, 2, 3])},
        {"WindowCenter": 100, "WindowWidth": -5},
        {"WindowCenter": 2040.5, "WindowWidth": 4081, "VOILUTFunction": ""},
        {"WindowCenter": 100, "elements": [("WindowWidth", "LO", "wide")]},
        {"elements": [("BitsStored", "US", 0)]},
        {"elements": [("HighBit", "US", 15)]},
        {"without": ["BitsStored", "SamplesPerPixel", "PixelRepresentation"]},
    ],
)
def test_sound_pixels_under_sloppy_tags(shown, tags):
    assert (shown(DEEP, **tags) == RAMP).all()


def test_values_in_the_upper_bits_of_each_word(shown):
    assert (shown(DEEP << 4, "MONOCHROME2", 16, elements=[("BitsStored", "US", 12)]) == RAMP).all()


def test_colour_with_no_planar_configuration(shown):
    assert (
        shown(np.dstack([RAMP, RAMP // 2, RAMP // 3]).astype("u1"), "RGB", 8, without=["PlanarConfiguration"]) == RAMP
    ).all()


@pytest.mark.filterwarnings("ignore")
def test_frames_that_the_header_does_not_count(shown):
    with pytest.raises(ImageError, match="2 frames"):
        shown(np.stack([DEEP, DEEP]), without=["NumberOfFrames"])


def test_polarity_is_not_guessed(shown):
    with pytest.raises(ImageError, match="black from white"):
        shown(DEEP, without=["PhotometricInterpretation"])


def compressed(path, syntax, stream):
    file = pydicom.dcmread(write_dicom(path, DEEP))
    file.file_meta.TransferSyntaxUID = syntax
    file.add_new("PixelData", "OB", pydicom.encaps.encapsulate([stream]))
    file.save_as(path)
    return path


@pytest.mark.parametrize(
    ("syntax", "options"),
    [
        (uid.JPEGExtended12Bit, {"level": 100}),
        (uid.JPEGLossless, {"lossless": True, "predictor": 6}),
        (uid.JPEGLosslessSV1, {"lossless": True, "predictor": 1}),
        (uid.JPEGLSLossless, None),
    ],
)
def test_twelve_bit_jpeg_is_read_whole_or_refused(tmp_path, syntax, options):
    def encode(pixels):
        if options is None:
            return imagecodecs.jpegls_encode(pixels)
        return imagecodecs.jpeg8_encode(pixels, bitspersample=12, **options)

    stream = encode(DEEP)
    assert (np.asarray(load_image(compressed(tmp_path / "a.dcm", syntax, stream)))[..., 0] == RAMP).all()
    for damaged in stream[:-40], encode(np.tile(DEEP, (2, 2))):
        with pytest.raises(ImageError):
            load_image(compressed(tmp_path / "a.dcm", syntax, damaged))


@pytest.mark.parametrize("name", ["dcmtk_+eb+cr", "dcmtk_+eb+cy+n1", "dcmtk_+eb+cy+s2", "jpeg_app14_dcmd"])
def test_colour_jpeg_agrees_with_pillow(name):
    path = SAMPLES / f"SC_rgb_{name}.dcm"
    assert (np.asarray(load_image(path)) == pydicom.pixels.pixel_array(path, decoding_plugin="pillow")).all()
