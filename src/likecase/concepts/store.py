"""`concepts.h5`: every case's coefficients, and for SpLiCE all that is needed to decompose another image alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from likecase.core.files import FORMAT_VERSION

FILE = "concepts.h5"
CHUNK_ROWS = 128


@dataclass(frozen=True)
class Basis:
    concepts: list[str]
    dictionary: np.ndarray
    image_mean: np.ndarray
    lambda_: float


def write_concepts(
    folder: Path,
    concepts: list[str],
    case_ids: Sequence[str],
    batches: Iterable[np.ndarray],
    basis: Basis | None = None,
) -> None:
    with h5py.File(folder / FILE, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        if basis:
            file.attrs["lambda"] = basis.lambda_
        file.create_dataset("case_id", data=list(case_ids), dtype=h5py.string_dtype())
        file.create_dataset("concept", data=concepts, dtype=h5py.string_dtype())
        if basis:
            file["dictionary"] = basis.dictionary
            file["image_mean"] = basis.image_mean
        coefficient = file.create_dataset(
            "coefficient",
            shape=(len(case_ids), len(concepts)),
            dtype=np.float32,
            chunks=(min(CHUNK_ROWS, len(case_ids)), len(concepts)),
            compression="gzip",
            compression_opts=1,
        )
        start = 0
        for batch in batches:
            coefficient[start : start + len(batch)] = batch
            start += len(batch)


def read_basis(folder: Path) -> Basis:
    with h5py.File(folder / FILE) as file:
        concepts = list(file["concept"].asstr()[:])
        return Basis(concepts, file["dictionary"][:], file["image_mean"][:], float(file.attrs["lambda"]))


def top_concepts(folder: Path, case_ids: Iterable[str], top: int) -> list[list[str]]:
    with h5py.File(folder / FILE) as file:
        concepts = list(file["concept"].asstr()[:])
        row_of = {case_id: row for row, case_id in enumerate(file["case_id"].asstr()[:])}
        rows = [row_of[case_id] for case_id in case_ids]
        names: dict[int, list[str]] = {}
        for start in sorted({row - row % CHUNK_ROWS for row in rows}):
            names.update(enumerate(name_top(file["coefficient"][start : start + CHUNK_ROWS], concepts, top), start))
    return [names[row] for row in rows]


def name_top(coefficients: np.ndarray, concepts: Sequence[str], top: int) -> list[list[str]]:
    return [[concepts[column] for column in strongest(row, top)] for row in coefficients]


def strongest(coefficients: np.ndarray, top: int) -> np.ndarray:
    """One image's largest coefficients by position. Zeros never count, and a tie goes to the commoner concept."""
    used = np.flatnonzero(coefficients > 0)
    return used[np.argsort(-coefficients[used], kind="stable")[:top]]
