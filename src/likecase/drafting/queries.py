"""From the files and folders that a user names to a frame of cases."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import pydicom.misc

from likecase.cohort.copies import signature
from likecase.cohort.leaks import LINKS, LeakRule
from likecase.cohort.people import people_of
from likecase.cohort.screening import SIDE, header_ids
from likecase.cohort.store import HEADER_IDS
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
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
    """Tells the leak rule who each image may be of.

    That is `patient`, the patient in its DICOM header, and whoever in `known` has the image, a copy or those ids.
    """
    queries = image_queries([str(path) for path in images], [hash_file(path) for path in images])
    queries["signature"] = [_signature(path) for path in images]
    queries[list(HEADER_IDS)], queries["patient_id"] = [header_ids(path) for path in images], patient or ""
    people = queries["person"] = people_of(queries)
    for person, rows in zip(people, LeakRule(known).linked(queries), strict=True):
        for other in set(known["person"].iloc[rows]):
            person.include(other)
    # The very file of a known case is that case, so it gets the draft that the workflow gave it.
    ids = ["case_id", "patient_id", "study_id", "group_id"]
    same = known.drop_duplicates("image_hash").set_index("image_hash")[ids]
    rows = queries["image_hash"].isin(same.index)
    queries.loc[rows, ids] = same.loc[queries["image_hash"][rows]].to_numpy()
    return queries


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
