"""The parts of a cohort that a stage can ask for. A stage is handed its part alone, and depends on nothing else."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from likecase.core.hashing import digest

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ["case_id", "image_hash", "patient_id", "study_id", "group_id", "split", "text", "image"]
STUDY_COLUMNS = ["other_images", "other_hashes"]
"""Only a cohort of studies has these."""
PARTS: dict[str, Callable[["pd.DataFrame"], "pd.DataFrame"]] = {
    "images": lambda cases: cases[["case_id", "image_hash", "image"]],
    "no-text": lambda cases: cases.assign(text=""),
    "train": lambda cases: cases[cases["split"] == "train"],
    "train+val": lambda cases: cases[cases["split"].isin(["train", "val"])],
    "all": lambda cases: cases,
}
SPLITS_READ = {"train": ["train"], "train+val": ["train", "val"], "all": ["train", "val", "test"]}
"""For each part that holds reports, whose they are."""
TRAINING_PARTS = ("train", "train+val")


def select_part(cases: "pd.DataFrame", part: str) -> "pd.DataFrame":
    return PARTS[part](cases.filter(COLUMNS + STUDY_COLUMNS)).reset_index(drop=True)


def part_digests(cases: "pd.DataFrame") -> dict[str, str]:
    """A digest of each part. Images count by their hashes, so moving the data changes none."""
    if "other_hashes" in cases:
        cases = cases.assign(other_hashes=cases["other_hashes"].map(list))
    parts = {part: select_part(cases, part).drop(columns=["image", "other_images"], errors="ignore") for part in PARTS}
    return {part: digest(rows.to_numpy().tolist())[:12] for part, rows in parts.items()}
