"""From the files and folders that a user names to a frame of cases."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import pydicom.misc

from likecase.cohort.leaks import LINKS
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from likecase.readers.images.dicom import read_header

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".dcm", ".dicom"}
MOST_IMAGES = 10_000


def find_images(paths: Iterable[str | Path]) -> list[Path]:
    """Lists the images: a named file whatever it is called, and those at any depth in a folder."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        inside = [file for file in sorted(path.rglob("[!.]*")) if _is_image(file)] if path.is_dir() else [path]
        if not inside:
            raise UserError(f"{path} holds no image.")
        found += inside
    if len(found) > MOST_IMAGES:
        raise UserError(f"{len(found):,} images are over the limit of {MOST_IMAGES:,}. Make them a `table` data set.")
    return list(dict.fromkeys(found))


def as_queries(images: list[Path], known: pd.DataFrame) -> pd.DataFrame:
    """The leak rule needs each image's patient: that of the same image in `known`, or else its DICOM header's."""
    queries = image_queries([str(path) for path in images], [hash_file(path) for path in images])
    same = known[known["image_hash"].isin(queries["image_hash"])].drop_duplicates("image_hash").set_index("image_hash")
    ids = ["case_id", "patient_id", "study_id", "group_id"]
    for row, (path, image_hash) in enumerate(zip(images, queries["image_hash"], strict=True)):
        if image_hash in same.index:
            queries.loc[row, ids] = same.loc[image_hash, ids].tolist()
        elif pydicom.misc.is_dicom(path):
            header = read_header(path)
            queries.loc[row, ids[1:3]] = [
                str(header.get(tag) or "").strip() for tag in ("PatientID", "StudyInstanceUID")
            ]
    return queries


def image_queries(images: Sequence[str], image_hashes: Sequence[str]) -> pd.DataFrame:
    """A cases frame for images of no known patient, where only copies of an image can be kept out."""
    blanks = dict.fromkeys((*LINKS, "text"), "")
    return pd.DataFrame({**blanks, "case_id": list(images), "image": list(images), "image_hash": list(image_hashes)})


def _is_image(path: Path) -> bool:
    """Scanners often write DICOM files with no suffix, beside an index that is DICOM too."""
    return (
        path.is_file() and path.name != "DICOMDIR" and (path.suffix.lower() in SUFFIXES or pydicom.misc.is_dicom(path))
    )
