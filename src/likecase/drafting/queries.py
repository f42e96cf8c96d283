"""From the files and folders that a user names to a frame of cases."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import pydicom.misc

from likecase.cohort.copies import signature
from likecase.cohort.ids import id_key
from likecase.cohort.leaks import LINKS, LeakRule
from likecase.cohort.screening import SIDE
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from likecase.readers.images.dicom import read_header
from likecase.readers.images.load import load_image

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


def as_queries(images: list[Path], known: pd.DataFrame, patient: str | None = None) -> pd.DataFrame:
    """Gives each image its ids for the leak rule: those of the same file in `known`, or else of its DICOM header.

    A copy of a known image joins that image's group, and `patient` overrules every patient id.
    """
    queries = image_queries([str(path) for path in images], [hash_file(path) for path in images])
    queries["signature"] = [_signature(path) for path in images]
    queries["group_id"] = LeakRule(known).copy_groups(queries)
    same = known[known["image_hash"].isin(queries["image_hash"])].drop_duplicates("image_hash").set_index("image_hash")
    ids = ["case_id", "patient_id", "study_id"]
    for row, (path, image_hash) in enumerate(zip(images, queries["image_hash"], strict=True)):
        if image_hash in same.index:
            queries.loc[row, [*ids, "group_id"]] = same.loc[image_hash, [*ids, "group_id"]].tolist()
        elif pydicom.misc.is_dicom(path):
            header = read_header(path)
            queries.loc[row, ids[1:]] = [
                str(header.get(tag) or "").strip() for tag in ("PatientID", "StudyInstanceUID")
            ]
    queries = queries.assign(patient_id=patient) if patient else queries
    # A patient's other ids are known only through the group.
    group_of = dict(zip(known["patient_id"].map(id_key), known["group_id"], strict=True))
    named = [group_of.get(id_key(one), "") for one in queries["patient_id"]]
    return queries.assign(group_id=queries["group_id"].mask(queries["group_id"] == "", named))


def _signature(path: Path) -> bytes:
    try:
        return signature(load_image(path, at_least=SIDE))
    except UserError as error:
        raise UserError(f"Cannot draft for {path}: {error}") from error


def image_queries(images: Sequence[str], image_hashes: Sequence[str]) -> pd.DataFrame:
    """A cases frame for images of no known patient, where only copies of an image can be kept out."""
    blanks = dict.fromkeys((*LINKS, "text"), "")
    return pd.DataFrame({**blanks, "case_id": list(images), "image": list(images), "image_hash": list(image_hashes)})


def _is_image(path: Path) -> bool:
    """Scanners often write DICOM files with no suffix, beside an index that is DICOM too."""
    return (
        path.is_file() and path.name != "DICOMDIR" and (path.suffix.lower() in SUFFIXES or pydicom.misc.is_dicom(path))
    )
