import itertools

import numpy as np
import pytest
from pydicom import uid

from likecase.readers.images.limits import ImageError, ImageTooLarge
from likecase.readers.images.load import load_image
from tests.support.dicoms import write_dicom

FILM = np.random.default_rng(0).integers(1, 256, (40, 60), dtype=np.uint8)
# The standard's axes run to the patient's left, back and head.
VECTORS = {"L": (1, 0, 0), "R": (-1, 0, 0), "P": (0, 1, 0), "A": (0, -1, 0), "H": (0, 0, 1), "F": (0, 0, -1)}
RECTANGLE = {"ShutterLeftVerticalEdge": 11, "ShutterRightVerticalEdge": 50}
RECTANGLE |= {"ShutterUpperHorizontalEdge": 3, "ShutterLowerHorizontalEdge": 30}
CIRCLE = {"CenterOfCircularShutter": [20, 25], "RadiusOfCircularShutter": 18}
SLIDE = {"SOPClassUID": uid.VLWholeSlideMicroscopyImageStorage}


@pytest.fixture
def shown(tmp_path):
    def show(pixels, photometric="MONOCHROME2", **tags):
        path = write_dicom(tmp_path / "a.dcm", np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize, **tags)
        return np.asarray(load_image(path))[..., 0]

    return show


def storages(right, down):
    """The eight ways to store FILM, whose sides are these, each with its own sides and whether it is mirrored."""
    for swap, across, along in itertools.product((False, True), (1, -1), (1, -1)):
        pixels, sides = (FILM.T, (down, right)) if swap else (FILM, (right, down))
        vectors = [sign * np.array(VECTORS[side]) for sign, side in zip((across, along), sides, strict=True)]
        yield pixels[::along, ::across], vectors, swap != (across != along)


@pytest.mark.parametrize("sides", ["LF", "LP", "PF", "AF"])
def test_every_way_to_store_a_picture_is_shown_upright(shown, sides):
    letters = {vector: letter for letter, vector in VECTORS.items()}
    for pixels, vectors, mirrored in storages(*sides):
        expected = FILM[:, ::-1] if mirrored and "L" not in sides else FILM
        assert np.array_equal(shown(pixels, PatientOrientation=[letters[tuple(v)] for v in vectors]), expected)
        assert np.array_equal(shown(pixels, ImageOrientationPatient=np.concatenate(vectors).tolist()), expected)


@pytest.mark.parametrize(
    "tags",
    [
        *[{"PatientOrientation": sides} for sides in ("", "R", ["LP", "FR"], ["R", "L"], ["X", "H"], ["R", ""])],
        {"PatientOrientation": ["A", "FR"], "ImageOrientationPatient": [0] * 6},
        {"PatientOrientation": ["P", "L"], "Modality": "MG"},
        {"PatientOrientation": ["R", "H"], "BodyPartExamined": "HAND"},
        *[{"PixelSpacing": sides} for sides in ([0, 0], [0.139, 0.1391], [0.2], [1, 0.001], [-1, -2], None)],
        {"PixelSpacing": [0.1, 0.1], "ImagerPixelSpacing": [0.2, 0.1]},
        *[{"ShutterShape": shape} for shape in ("RECTANGULAR", "CIRCULAR", "POLYGONAL", "BITMAP")],
        {"ShutterShape": "RECTANGULAR"} | dict.fromkeys(RECTANGLE, 0),
        RECTANGLE,
    ],
)
def test_usual_or_unusable_geometry_changes_no_pixel(shown, tags):
    assert np.array_equal(shown(FILM, **tags), FILM)


@pytest.mark.parametrize("tag", ["PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio"])
@pytest.mark.parametrize(("tall", "wide"), [(2, 1), (1, 3)])
def test_a_disc_in_oblong_pixels_is_round(shown, tag, tall, wide):
    row, column = np.ogrid[-45:45, -60:60]
    disc = ((row**2 + column**2 < 900) * 255).astype(np.uint8)
    stored = disc[tall // 2 :: tall, wide // 2 :: wide]
    assert np.abs(shown(stored, **{tag: [tall, wide]}).astype(int) - disc).mean() < 4
    sideways = {tag: [wide, tall], "PatientOrientation": ["F", "L"]}
    assert np.abs(shown(stored.T, **sideways).astype(int) - disc).mean() < 4


def test_stretching_keeps_to_the_limit_of_pixels(shown):
    with pytest.raises(ImageTooLarge):
        shown(FILM, Rows=8000, Columns=8000, PixelAspectRatio=[2, 1])


def in_rectangle(row, column):
    return 3 <= row <= 30 and 11 <= column <= 50


def in_circle(row, column):
    return abs(complex(row - 20, column - 25)) <= 18


@pytest.mark.parametrize(
    ("tags", "is_open"),
    [
        ({"ShutterShape": "RECTANGULAR"} | RECTANGLE, in_rectangle),
        ({"ShutterShape": "CIRCULAR"} | CIRCLE, in_circle),
        (
            {"ShutterShape": ["CIRCULAR", "RECTANGULAR"]} | CIRCLE | RECTANGLE,
            lambda *pixel: in_circle(*pixel) and in_rectangle(*pixel),
        ),
        (
            {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [2, 5, 2, 35, 32, 5]},
            lambda row, column: row >= 2 and column >= 5 and row + column <= 37,
        ),
    ],
)
def test_what_a_shutter_hides_is_black(shown, tags, is_open):
    expected = FILM * [[is_open(row, column) for column in range(1, 61)] for row in range(1, 41)]
    assert np.array_equal(shown(FILM, **tags), expected)
    assert np.array_equal(shown(255 - FILM, "MONOCHROME1", **tags), expected)
    assert np.array_equal(shown(np.dstack([FILM] * 3), "RGB", **tags), expected)
    assert np.array_equal(shown(FILM, PatientOrientation=["R", "F"], **tags), expected[:, ::-1])


def test_glare_behind_a_shutter_sets_no_range(shown):
    glare = np.full(FILM.shape, 60_000, np.uint16)
    glare[2:30, 10:50] = FILM[2:30, 10:50]
    grey = shown(glare, ShutterShape="RECTANGULAR", **RECTANGLE)
    assert np.array_equal(grey[2:30, 10:50], shown(glare[2:30, 10:50]))


def test_a_round_shutter_stays_round_in_oblong_pixels(shown):
    lit = shown(np.full_like(FILM, 255), ShutterShape="CIRCULAR", PixelAspectRatio=[2, 1], **CIRCLE) > 127
    assert abs(lit.any(axis=0).sum() - lit.any(axis=1).sum()) <= 2


@pytest.mark.parametrize("kind", ["LABEL", "OVERVIEW"])
def test_a_slides_label_is_refused(shown, kind):
    with pytest.raises(ImageError, match="patient's name"):
        shown(FILM, ImageType=["ORIGINAL", "PRIMARY", kind, "NONE"], **SLIDE)


def test_a_slides_level_is_read_only_if_it_is_one_tile(shown):
    assert np.array_equal(shown(FILM, TotalPixelMatrixRows=30, TotalPixelMatrixColumns=50, **SLIDE), FILM[:30, :50])
    with pytest.raises(ImageError, match="several tiles"):
        shown(FILM, TotalPixelMatrixRows=30, TotalPixelMatrixColumns=500, **SLIDE)
