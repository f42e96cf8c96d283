"""R2Gen's `annotation.json`: the studies of its split, with their ids, reports and images."""

import json
import re
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import name_splits
from likecase.core.errors import UserError
from likecase.readers.tables import read_text

IU_ID = re.compile(r"CXR(\d+)_.*")
COLUMNS = ["name", "study_id", "patient_id", "text", "split", "images"]


def read_annotation(path: Path) -> pd.DataFrame:
    """A row for each entry. IU's ids hold the report's number, and other archives' files name patient and study."""
    try:
        entries = [(split, entry) for split, part in json.loads(read_text(path)).items() for entry in part]
        rows = [(str(e["id"]), *_ids(e), e["report"], split, list(e["image_path"])) for split, e in entries]
    except OSError as error:
        raise UserError(f"Cannot read R2Gen's split {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged, or is not R2Gen's annotation file. Download it again.") from None
    frame = pd.DataFrame(rows, columns=COLUMNS)
    if (frame["patient_id"] == "").any():
        raise UserError(
            f"{path} is not IU X-ray's, and has no `subject_id`, so its patients are unknown. "
            "Read it with `format: table`, whose `columns` can take them from the ids."
        )
    return frame.assign(split=name_splits(frame["split"], frame["name"], path))


def _ids(entry: dict[str, object]) -> tuple[str, str]:
    number = found[1] if (found := IU_ID.fullmatch(str(entry["id"]))) else ""
    patient = entry.get("subject_id") or entry.get("patient_id") or number
    return str(entry.get("study_id") or entry["id"]), str(patient)
