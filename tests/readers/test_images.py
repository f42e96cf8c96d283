import struct
import zlib
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image

from likecase.readers.images.limits import ImageError, ImageTooLarge
from likecase.readers.images.load import load_image
from tests.support.dicoms import write_dicom

RAMP = np.tile(np.arange(256, dtype=np.uint8), (64, 1))
DEEP = RAMP.astype(np.uint16) * 16
PYDICOM_SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"


def grey(path):
    image = load_image(path)
    assert image.mode == "RGB"
    return np.asarray(image.convert("L")).astype(int)


def write_png(path, width, height, depth, colour_type, rows):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND",
    ]
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    return path


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, "png") for mode in ("L", "LA", "P", "RGB", "RGBA")]
    + [(mode, suffix) for mode in ("L", "RGB", "CMYK") for suffix in ("jpg", "tif")],
)
def test_every_mode_gives_the_same_picture(tmp_path, mode, suffix):
    Image.fromarray(RAMP).convert(mode).save(tmp_path / f"a.{suffix}", quality=98)
    assert np.abs(grey(tmp_path / f"a.{suffix}") - RAMP).max() <= 2


@pytest.mark.parametrize(
    ("pixels", "suffix"),
    [(DEEP, "png"), (DEEP * 16, "png"), (DEEP.astype(">u2"), "tif"), ((RAMP / 255).astype("f4"), "tif")],
)
def test_deep_images_are_rescaled_not_clipped(tmp_path, pixels, suffix):
    Image.fromarray(pixels).save(tmp_path / f"a.{suffix}")
    assert (grey(tmp_path / f"a.{suffix}") == RAMP).all()


def test_twelve_bits_in_a_colour_png_are_not_dark(tmp_path):
    rows = [row.repeat(3).astype(">u2").tobytes() for row in DEEP]
    assert np.abs(grey(write_png(tmp_path / "a.png", 256, 64, 16, 2, rows)) - RAMP).max() <= 16


def test_deep_tiff_in_which_zero_is_white(tmp_path):
    Image.fromarray(DEEP).save(tmp_path / "a.tif", tiffinfo={ExifTags.Base.PhotometricInterpretation: 0})
    assert (grey(tmp_path / "a.tif") == 255 - RAMP).all()


@pytest.mark.parametrize(("mode", "colour", "ground"), [("RGBA", (9, 9, 9, 0), 255), ("LA", (200, 0), 0)])
def test_what_is_transparent_is_not_shown(tmp_path, mode, colour, ground):
    Image.new(mode, (4, 4), colour).save(tmp_path / "a.png")
    assert (grey(tmp_path / "a.png") == ground).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / f"a.{suffix}", exif=exif, quality=98)
    assert np.abs(grey(tmp_path / f"a.{suffix}") - RAMP).max() <= 2


def test_at_least_shrinks_in_the_decoder_but_never_below_it(tmp_path):
    Image.fromarray(RAMP).resize((1000, 1200)).save(tmp_path / "a.jpg")
    small = load_image(tmp_path / "a.jpg", at_least=224)
    assert (small.mode, small.size) == ("L", (250, 300))
    assert load_image(tmp_path / "a.jpg", at_least=251).size == (500, 600)


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    with pytest.raises(ImageTooLarge, match="80,000,000"):
        load_image(write_png(tmp_path / "a.png", side, side, 8, 0, []))
    with pytest.raises(ImageTooLarge):
        load_image(write_dicom(tmp_path / "a.dcm", DEEP, Rows=side, Columns=side))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "dcm"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_cut_file_is_refused_by_name(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    write_dicom(path, DEEP) if suffix == "dcm" else Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ImageError, match=path.name):
        load_image(path, at_least=8)


def test_a_missing_file(tmp_path):
    with pytest.raises(ImageError, match="No such file"):
        load_image(str(tmp_path / "a.png"))


@pytest.mark.parametrize("compression", [None, pydicom.uid.RLELossless, pydicom.uid.JPEG2000Lossless])
def test_dicom_is_known_by_content_and_monochrome1_is_inverted(tmp_path, compression):
    assert (grey(write_dicom(tmp_path / "IM0001", DEEP, "MONOCHROME1", compression=compression)) == 255 - RAMP).all()


@pytest.mark.parametrize(("centre", "width"), [(1000, 2000), (3000, 20_000)])
def test_dicom_window_follows_the_standards_formula(tmp_path, centre, width):
    tags = {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": [centre, 1], "WindowWidth": [width, 2]}
    expected = 255 * ((2.0 * DEEP - 1000 - (centre - 0.5)) / (width - 1) + 0.5).clip(0, 1)
    assert np.abs(grey(write_dicom(tmp_path / "a.dcm", DEEP, **tags)) - expected).max() <= 0.51


def test_dicom_lookup_table(tmp_path):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 16])
    table.add_new("LUTData", "US", [min(value, 2040) for value in range(4096)])
    assert (grey(write_dicom(tmp_path / "a.dcm", DEEP, VOILUTSequence=[table])) == np.minimum(DEEP // 8, 255)).all()


def test_dicom_in_lossless_jpeg():
    assert (grey(PYDICOM_SAMPLES / "MR_small_jpeg_ls_lossless.dcm") == grey(PYDICOM_SAMPLES / "MR_small.dcm")).all()
    assert (grey(PYDICOM_SAMPLES / "SC_rgb_jpeg_gdcm.dcm") == grey(PYDICOM_SAMPLES / "SC_rgb_rle.dcm")).all()


def test_dicom_of_several_frames_is_refused(tmp_path):
    with pytest.raises(ImageError, match="2 frames"):
        load_image(write_dicom(tmp_path / "a.dcm", np.stack([DEEP, DEEP])))


def test_a_real_film_has_bright_bone_and_dark_lungs(real_data):
    film = np.asarray(load_image(real_data / "dicom/RG1_J2KI.dcm").convert("L").resize((100, 100)))
    assert film[30:60, 47:53].mean() > film[25:40, 62:75].mean() + 40
