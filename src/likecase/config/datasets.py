"""An entry of the `datasets` catalogue."""

from typing import Any, Literal, Self

from pydantic import Field, StrictInt, StrictStr, field_validator, model_validator

from likecase.config.base import Address, Settings, optional
from likecase.config.strategies import EVIDENCE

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
    "image_root": ("table",),
    "encoding": ("table",),
    "where": ("table",),
    "fields": ("table",),
    "independent_cases": ("table",),
    "group_by_text": ("table",),
}

Cell = StrictStr | StrictInt


class Declared(Settings):
    """What the config states about a data set's texts. `auto` leaves it to be detected."""

    domain: Literal["auto", "chest", "general"] = optional("auto")
    """`chest` turns on the findings' probes, wording and metrics.

    `auto` goes by what the texts suggest. A table's notes say what was chosen and why.
    """
    language: str = optional("auto", pattern=r"^(auto|[a-z]{2})$")
    """An ISO 639-1 code, such as `en`.

    `auto` detects it.
    """


# These decide what becomes of the raw files, and not which are read.
NOT_ABOUT_FILES = ("seed", "fields", "max_bad_images", "keep_copies", "independent_cases", "group_by_text")


class Dataset(Declared):
    format: Format
    """The files' layout."""
    path: str | None = Field(None, min_length=1)
    """The download's folder, or the table. Without it, `iu` downloads Open-i.

    A download may lie up to four folders down.
    """
    seed: int = 0
    """Decides the split where none is given.

    It also decides what phantoms look like.
    """
    fixed: bool = False
    """The files never change, so runs skip checking them.

    A job that meets a changed image stops.
    """
    max_bad_images: float = Field(0.1, ge=0, le=1)
    """The share of images that may be missing, unreadable or too large.

    Past it, the job stops.
    """
    keep_copies: bool = False
    """Keeps a person who lies in several given splits, which leaks.

    A given split can put one person on two sides through a copy of an image or through a study.
    """
    phantoms: int | None = Field(None, ge=1, le=100_000)
    """Draws this many synthetic patients or figures, in place of `path`."""
    section: Section | None = None
    """The part to draft; by default `findings`, but a table's whole text.

    `both` takes whichever of the findings and the impression a report has.
    """
    views: list[str] | None = Field(None, min_length=1)
    """The views to keep; by default PA and AP, but all of a table's.

    They are matched whole, in any case: `AP AXIAL` is not `AP`.
    """
    reports: str | None = None
    """The reports' zip, folder or sectioned CSV; by default looked for.

    Absolute, or relative to `path`. The CSV is `mimic_cxr_sectioned.csv`.
    """
    download_from: Address = "https://openi.nlm.nih.gov/imgs/collections/"
    """The folder of Open-i's two archives.

    Give a mirror's address here.
    """
    sets: list[Literal["books", "pubmed"]] = Field(["books", "pubmed"], min_length=1)
    """The sets to read."""
    columns: dict[Column, str] = Field({})
    """Maps our column names to the table's."""
    image_root: str | None = optional(min_length=1)
    """Where image paths start, relative to the table.

    It may be absolute too.
    """
    encoding: str | None = optional(min_length=1)
    """The code page, such as `cp1251`, if not Unicode."""
    where: dict[str, Cell | list[Cell]] | None = optional(min_length=1)
    """Keeps the rows that match in all: `{modality: X-ray, site: [1, 2]}`.

    Case, spaces and a number's leading zeros do not matter.
    """
    fields: dict[str, str] | None = optional(min_length=1)
    """Placeholders for prompts, and their columns: `{indication: History}`.

    Retrievers get them too.
    """
    independent_cases: bool = False
    """Cases without a patient id each come from another patient."""
    group_by_text: bool = False
    """Cases with one text form a group, as in a teaching atlas.

    They share a split and never retrieve each other.
    """

    @property
    def is_download(self) -> bool:
        return not self.phantoms and self.path is None

    @property
    def field_names(self) -> list[str]:
        return ["indication"] if self.format in ("mimic", "iu") else sorted(self.fields or {})

    @field_validator("fields")
    @classmethod
    def _usable_names(cls, fields: dict[str, str] | None) -> dict[str, str] | None:
        for name in fields or {}:
            if name in EVIDENCE or not (name.isascii() and name.isidentifier()):
                raise ValueError(
                    f"`{name}` cannot be a placeholder. Use a plain word but {', '.join(sorted(EVIDENCE))}"
                )
        return fields

    @field_validator("where", mode="before")
    @classmethod
    def _no_truth_values(cls, where: Any) -> Any:
        for values in where.values() if isinstance(where, dict) else []:
            if any(isinstance(value, bool) for value in (values if isinstance(values, list) else [values])):
                raise ValueError('YAML reads yes, no, true and false as truth values. Put the word in quotes: "yes"')
        return where

    @model_validator(mode="after")
    def _check(self) -> Self:
        # Values are compared, not the keys that were set, because a frozen config spells out every default.
        for key, formats in FORMATS_OF_OPTION.items():
            if self.format not in formats and getattr(self, key) != Dataset.model_fields[key].default:
                raise ValueError(f"`{key}` is an option of format {' or '.join(formats)}, not of {self.format}")
        if self.path and self.phantoms:
            raise ValueError("give either `path` or `phantoms`, not both")
        return self
