"""ARCH: figures from pathology textbooks and PubMed. It knows no patients, so a figure stands for one."""

import json
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import Candidates
from likecase.cohort.folders import find_all
from likecase.cohort.splits import text_key
from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from likecase.readers.tables import read_text

SUFFIXES = (".png", ".jpg", ".jpeg")
PUBLISHED = {"RGG": 7_563}


def raw_files(dataset: Dataset, root: Path, cache: Path) -> list[Path]:
    captions = _captions(dataset, root)
    return [*captions.values(), *map(Path, _rows(captions)["image"])]


def read(dataset: Dataset, root: Path, cache: Path, workers: int) -> Candidates:
    rows = _rows(_captions(dataset, root))
    source = "phantoms in the ARCH layout" if dataset.phantoms else "ARCH"
    candidates = Candidates(rows, source, {} if dataset.phantoms else PUBLISHED, dataset.unit or "image")
    keys = candidates.frame["text"].map(text_key)
    candidates.leave_out(keys == "", "blank caption")
    candidates.leave_out(keys == "continued", "caption is only (continued)")
    return candidates


def _captions(dataset: Dataset, root: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in find_all(root, r"captions\.json"):
        found.setdefault(path.parent.name.removesuffix("_set"), path)
    for name in dataset.sets:
        if name not in found:
            raise UserError(
                f"{root} has no {name}_set/captions.json. Unzip {name}_set.zip there, "
                "or list only the set that you have in the data set's `sets`."
            )
    return {name: found[name] for name in dataset.sets}


def _rows(captions: dict[str, Path]) -> pd.DataFrame:
    rows = []
    for name, path in captions.items():
        folder = path.parent / "images"
        images = {image.stem: image for image in sorted(folder.glob("*")) if image.suffix.lower() in SUFFIXES}
        try:
            for entry in json.loads(read_text(path)).values():
                uuid = entry["uuid"]
                figure = f"{name}-{entry.get('figure_id', uuid)}"
                image = images.get(uuid, folder / f"{uuid}.png")
                rows.append((uuid, figure, figure, str(image), entry["caption"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(f"{path} is damaged, or is not ARCH's file of captions. Unzip it again.") from None
    return pd.DataFrame(rows, columns=["case_id", "patient_id", "study_id", "image", "text"])
