"""What a format's reader hands over: every case that it found, and why some are left out."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from likecase.cohort.view_names import has_view
from likecase.config.datasets import Section, Unit
from likecase.core.errors import UserError
from likecase.core.wording import first_few
from likecase.readers.table_json import SPLIT_NAMES
from likecase.text.sentences import join_lines

COLUMNS = (
    "case_id",
    "patient_id",
    "study_id",
    "image",
    "text",
    "split",
    "view",
    "view_inferred",
    "date",
    "fallback",
    "reason",
    "detail",
)
FIELD, ATTRIBUTE = "field ", "attribute "
"""These start the name of each column that holds one of the data set's `fields` or `attributes`."""
SPLITS = ("train", "val", "test")
# Rows that are left out for these reasons are no part of a patient's history.
NOT_CHOSEN, SEVERAL_PATIENTS = "does not match `where`", "image listed under several patients"
# Thirty times a long radiology report.
LONGEST_TEXT = 20_000


@dataclass
class Candidates:
    frame: pd.DataFrame
    """A row for each image, with any fields and attributes and some of `COLUMNS`; the others start blank.

    An image is still in while its `reason` is blank.
    """
    source: str
    """Which layout was found, in words."""
    published: dict[str, int] = field(default_factory=dict)
    """The papers' counts, to show beside ours."""
    unit: Unit = "image"

    def __post_init__(self) -> None:
        fields = [column for column in self.frame.columns if column.startswith((FIELD, ATTRIBUTE))]
        self.frame = self.frame.reindex(columns=[*COLUMNS, *fields], fill_value="").reset_index(drop=True)
        self.frame = as_text(self.frame)
        self.frame["text"] = pd.Series([tidy(text) for text in self.frame["text"]], dtype=str)

    @property
    def kept(self) -> pd.DataFrame:
        return self.frame[self.frame["reason"] == ""]

    def leave_out(self, which: pd.Series, reason: str, detail: pd.Series | None = None) -> None:
        """Leaves cases out. Each keeps the first reason that it is given. `which` may cover only some of the rows."""
        rows = which.reindex(self.frame.index, fill_value=False).astype(bool) & (self.frame["reason"] == "")
        if rows.any():
            self.frame.loc[rows, "reason"] = reason
            if detail is not None:
                self.frame.loc[rows, "detail"] = detail

    def keep_views(self, views: Iterable[str]) -> None:
        view = self.frame["view"]
        self.leave_out(view == "", "no view")
        self.leave_out(~has_view(view, views), "other view", view)

    def keep_texts(self, section: Section | None) -> None:
        """Leaves out the cases whose text has no letter or digit."""
        what = {None: "text", "both": "findings or impression"}.get(section, section)
        self.leave_out(pd.Series([not any(map(str.isalnum, text)) for text in self.frame["text"]]), f"no {what}")


def as_text(values: Any) -> Any:
    """A frame or series as strings, with "" for what is missing."""
    return values.astype("string").fillna("").astype(str)


def tidy(text: str) -> str:
    """One line, whatever system wrapped it or composed its accents."""
    return join_lines("\n".join(unicodedata.normalize("NFC", text).replace("\xad", "").splitlines()))


def choose_section(findings: str, impression: str, section: Section) -> str:
    return {"findings": findings, "impression": impression, "both": f"{findings}\n\n{impression}"}[section]


def name_splits(given: pd.Series, case_ids: pd.Series, source: object) -> pd.Series:
    """Maps a data set's own names of splits to ours, and refuses one that is unknown."""
    splits = given.str.lower().map(SPLIT_NAMES)
    if splits.isna().any():
        raise UserError(
            f"{source}: the split is blank or unknown for {(ids := first_few(case_ids[splits.isna()]))}. "
            "Use train, val or test in every row.",
            private=[ids],
        )
    return splits
