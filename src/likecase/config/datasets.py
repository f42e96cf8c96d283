"""An entry of the `datasets` catalogue."""

from typing import Literal, Self

from pydantic import Field, model_validator

from likecase.config.base import Address, Settings

Format = Literal["mimic", "iu", "arch", "table"]
Section = Literal["findings", "impression", "both"]
Column = Literal["image", "text", "case_id", "patient_id", "study_id", "split", "view"]

FORMATS_OF_OPTION = {
    "phantoms": ("mimic", "arch"),
    "section": ("mimic", "iu", "table"),
    "views": ("mimic", "table"),
    "reports": ("mimic",),
    "download_from": ("iu",),
    "sets": ("arch",),
    "columns": ("table",),
    "independent_cases": ("table",),
    "group_by_text": ("table",),
}


# These decide what becomes of the raw files, and not which are read.
NOT_ABOUT_FILES = ("seed", "max_bad_images", "keep_copies", "independent_cases", "group_by_text")


class Dataset(Settings):
    format: Format
    path: str | None = Field(None, min_length=1)
    """The download's folder, or the table's file. Without it, `iu` downloads Open-i."""
    seed: int = 0
    """Decides the split where none is given, and what phantoms look like."""
    fixed: bool = False
    """The raw files never change, so a run need not check them again."""
    max_bad_images: float = Field(0.1, ge=0, le=1)
    """The share of images that may be missing, unreadable or too large before the job stops."""
    keep_copies: bool = False
    """Keeps every copy of an image that lies in several splits, although that leaks."""
    phantoms: int | None = Field(None, ge=1, le=100_000)
    """Draws this many synthetic patients (`mimic`) or figures (`arch`) instead of reading a path."""
    section: Section | None = None
    """The part of a report to draft. By default the findings, but a table's whole text."""
    views: list[str] | None = Field(None, min_length=1)
    """The views to keep. By default PA and AP, but all of a table's."""
    reports: str | None = None
    """The reports' zip, their folder or `mimic_cxr_sectioned.csv`, relative to `path`. By default it is looked for."""
    download_from: Address = "https://openi.nlm.nih.gov/imgs/collections/"
    """The address of the folder with Open-i's two archives."""
    sets: list[Literal["books", "pubmed"]] = Field(["books", "pubmed"], min_length=1)
    columns: dict[Column, str] = Field({})
    """Our name of a column, and the table's."""
    independent_cases: bool = False
    """States that cases without a patient id each come from another patient."""
    group_by_text: bool = False
    """Cases with the same text form one group: they share a split and never retrieve each other."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        # Values are compared, not the keys that were set, because a frozen config spells out every default.
        for key, formats in FORMATS_OF_OPTION.items():
            if self.format not in formats and getattr(self, key) != Dataset.model_fields[key].default:
                raise ValueError(f"`{key}` is an option of format {' or '.join(formats)}, not of {self.format}")
        if self.path and self.phantoms:
            raise ValueError("give either `path` or `phantoms`, not both")
        return self
