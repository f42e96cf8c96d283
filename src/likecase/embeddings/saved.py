"""Reads the vectors that another tool has saved: a file for each image, or one array with the cases' ids."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from likecase.config.encoders import VECTOR_SUFFIXES
from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.core.wording import first_few
from likecase.embeddings.checks import usable_rows

# TRIDENT and CLAM write the first, and STAMP the last.
FEATURES = ("features", "embedding", "feats")
PATCHES_AT_ONCE = 4096
REMEDY = (
    "A vector goes by its case's id, or by its image's file name with or without the suffix. "
    "Make the vectors again, or take those cases out of the table."
)


def read_vectors(path: Path, cases: pd.DataFrame, shard: slice, archive: pd.DataFrame | None = None) -> np.ndarray:
    """A row for each of the shard's cases. Only one image's patches are in memory at a time.

    The `archive` that the cases will search takes its vectors from the same place, so no name may serve both.
    """
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in VECTOR_SUFFIXES)
    saved, array = ([file.stem for file in files], None) if path.is_dir() else _one_array(path)
    cohorts = [own.assign(name=_names(saved, own, path)) for own in (cases, archive) if own is not None]
    _refuse_shared_names(saved, pd.concat(cohorts), path)
    row_of, vectors = {name: row for row, name in enumerate(saved)}, []
    progress = Progress("reading vectors", len(cases[shard]))
    for row in map(row_of.get, cohorts[0]["name"].tolist()[shard]):
        vectors.append(None if row is None else _mean_of_patches(files[row]) if array is None else array[row])
        progress.advance()
    return usable_rows(cases["case_id"].tolist()[shard], vectors, str(path), REMEDY)


def _names(saved: list[str], cases: pd.DataFrame, path: Path) -> pd.Series:
    """All cases of a cohort go by one kind of name: the kind that finds the most."""
    files = cases["image"].map(Path)
    kinds = [files.map(lambda file: file.stem), files.map(lambda file: file.name)]
    kinds.insert(len(kinds) if path.is_dir() else 0, cases["case_id"])
    return max(kinds, key=lambda names: names[names.isin(saved)].nunique())


def _refuse_shared_names(saved: list[str], cases: pd.DataFrame, path: Path) -> None:
    images, vectors = cases.groupby("name")["image_hash"].nunique(), pd.Series(saved).value_counts()
    if len(twice := images.index[(images > 1) | (vectors.reindex(images.index) > 1)]):
        shown = first_few(twice)
        raise UserError(
            f"{path} does not tell which vector is whose: two images, or two vectors, go by {shown}. "
            "Keep one vector for each case, and name it by a `case_id` that no other data set uses.",
            private=[shown],
        )


def _one_array(path: Path) -> tuple[list[str], np.ndarray]:
    with _opened(path) as file:
        _require(path, file, ["case_id"], ["embedding"])
        ids, array = np.asarray(file["case_id"]).ravel().tolist(), np.asarray(file["embedding"], np.float32)
    if len(ids) != len(array):
        raise UserError(f"{path} has {len(ids):,} ids in `case_id`, and {len(array):,} rows in `embedding`.")
    return [given.decode() if isinstance(given, bytes) else str(given) for given in ids], array


def _mean_of_patches(path: Path) -> np.ndarray:
    """The file's vector. One of any other shape is returned with that shape, for the caller to name."""
    with _opened(path) as file:
        if hasattr(file, "keys"):
            _require(path, file, FEATURES)
        array = next(file[key] for key in FEATURES if key in file) if hasattr(file, "keys") else file
        if array.ndim == 3 and len(array) == 1:
            array = array[0]
        if array.ndim != 2 or not len(array):
            return np.array(array, float) if array.ndim == 1 else np.broadcast_to(0.0, array.shape)
        starts = range(0, len(array), PATCHES_AT_ONCE)
        total = sum(np.sum(array[start : start + PATCHES_AT_ONCE], axis=0, dtype=float) for start in starts)
        return np.asarray(total / len(array))


def _require(path: Path, file: Any, *needs: Collection[str]) -> None:
    for keys in needs:
        if not any(key in file for key in keys):
            raise UserError(
                f"{path} has no `{'` or `'.join(keys)}`, only {first_few(map(str, file))}.", private=[path.stem]
            )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """An array, or a mapping of arrays. Nothing in the file is run."""
    try:
        if path.suffix.lower() in (".h5", ".hdf5"):
            with h5py.File(path, locking=False) as file:
                yield file
        else:
            yield _tensors(path) if path.suffix.lower() == ".pt" else np.load(path, mmap_mode="r")
    except (UserError, MemoryError):
        raise
    except Exception as error:  # the three libraries meet damage with errors of every class
        raise UserError(
            f"Cannot read {path} ({type(error).__name__}). It must be a whole .h5, .npy, .npz or .pt file of plain "
            "arrays, with no Python objects: save ids with `np.array(ids, dtype=str)`.",
            private=[path.stem],
        ) from None


def _tensors(path: Path) -> Any:
    import torch  # It is slow to import, and most files need none.

    loaded = torch.load(path, map_location="cpu", weights_only=True)
    if isinstance(loaded, dict):
        return {key: value.detach().float().numpy() if key in FEATURES else value for key, value in loaded.items()}
    return loaded.detach().float().numpy()
