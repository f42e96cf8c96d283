import numpy as np
import pytest
from pydicom import uid

from likecase.core.errors import UserError
from likecase.drafting.images import find_images
from likecase.readers.images.load import load_image
from tests.support.dicoms import write_dicom, write_object

FILM = np.arange(64, dtype=np.uint16).reshape(8, 8)


@pytest.mark.parametrize("name", ["IM02", "other.dcm"])
@pytest.mark.parametrize(
    ("kind", "tags", "called"),
    [
        (uid.XRayRadiationDoseSRStorage, {}, "Radiation Dose SR"),
        (uid.GrayscaleSoftcopyPresentationStateStorage, {}, "Presentation State"),
        (uid.KeyObjectSelectionDocumentStorage, {}, "Key Object"),
        (uid.EncapsulatedPDFStorage, {}, "PDF"),
        (uid.MRSpectroscopyStorage, {"Rows": 8, "Columns": 8}, "Spectroscopy"),
        ("1.3.12.2.1107.5.9.1", {}, "unknown class"),
        (uid.VLWholeSlideMicroscopyImageStorage, {"ImageType": ["ORIGINAL", "PRIMARY", "LABEL"], "Rows": 8}, "label"),
    ],
)
def test_another_object_is_passed_over_in_a_folder_and_refused_when_named(tmp_path, name, kind, tags, called):
    other = write_object(tmp_path / name, kind, **tags)
    with pytest.raises(UserError, match="holds no image"):
        find_images([tmp_path])
    film = write_dicom(tmp_path / "IM01", FILM)
    assert find_images([tmp_path]) == [film]
    with pytest.raises(UserError, match=f"{name}: .*{called}"):
        load_image(*find_images([other]))


def test_a_mask_is_passed_over_in_a_folder_and_read_when_named(tmp_path):
    mask = write_dicom(tmp_path / "SE01", FILM, SOPClassUID=uid.SegmentationStorage, Modality="SEG")
    film = write_dicom(tmp_path / "IM01", FILM)
    assert find_images([tmp_path]) == [film]
    assert load_image(*find_images([mask])).size == (8, 8)


@pytest.mark.filterwarnings("ignore")
def test_a_film_that_is_cut_short_is_never_passed_over(tmp_path):
    whole = write_dicom(tmp_path / "IM01", FILM).read_bytes()
    for size in range(132, len(whole), 3):
        (tmp_path / "IM01").write_bytes(whole[:size])
        assert find_images([tmp_path]) == [tmp_path / "IM01"]


def test_slides_are_found(tmp_path):
    for name in "a.SVS", "b.ndpi", "c.ome.tiff", "notes.txt":
        (tmp_path / name).touch()
    assert [path.name for path in find_images([tmp_path])] == ["a.SVS", "b.ndpi", "c.ome.tiff"]
