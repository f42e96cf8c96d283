"""A user's own archive: one row for each image."""

import logging
import unicodedata
from pathlib import Path, PurePosixPath
from typing import get_args

import pandas as pd

from likecase.cohort.candidates import FIELD, Candidates, as_text, name_splits
from likecase.cohort.ids import DICOM_UID, MOST_ALIASES, id_key
from likecase.cohort.sections import read_section
from likecase.config.datasets import Column, Dataset
from likecase.core.errors import UserError
from likecase.core.wording import first_few
from likecase.readers.images.limits import ImageError
from likecase.readers.images.load import dicom_tags, load_image
from likecase.readers.table_header import column_key
from likecase.readers.tables import name_rows, scan_table

log = logging.getLogger(__name__)
SEVERAL_PATIENTS = "image listed under several patients"
DICOM_TAGS = {"patient_id": "PatientID", "study_id": "StudyInstanceUID", "view": "ViewPosition"}
# What R, pandas, databases and spreadsheets write for an empty cell.
BLANKS = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N"]


def raw_files(dataset: Dataset, root: Path, cache: Path) -> list[Path]:
    rows = _rows(dataset, root)
    return [root, *(Path(image) for image in rows["image"][rows["reason"] == ""] if image)]


def read(dataset: Dataset, root: Path, cache: Path, workers: int) -> Candidates:
    candidates = choose_cases(dataset, _rows(dataset, root))
    if dataset.views and (candidates.frame["view"] == "").all():
        raise UserError(f"`views` is set, but {root} gives no view. Add a `view` column, or map one in `columns`.")
    kept = candidates.kept
    if (kept["split"] != "").any():
        candidates.frame["split"] = name_splits(kept["split"], kept["case_id"], root)
    if not dataset.independent_cases:
        _require_patients(kept, root)
    _complete_ids(candidates.frame)
    return candidates


def choose_cases(dataset: Dataset, rows: pd.DataFrame) -> Candidates:
    """Every row as a candidate, in order. Those that cannot or should not be used are left out."""
    rows = rows.reset_index(drop=True)
    if dataset.section:
        sections = [read_section(text, dataset.section) for text in rows["text"]]
        rows["text"], rows["fallback"] = [s.text for s in sections], ["yes" * s.fallback for s in sections]
    _fill_from_dicom(rows)
    candidates = Candidates(rows, "table")
    candidates.leave_out(rows["image"] == "", "no image named")
    known = rows[rows["patient_id"] != ""]
    owners = known["patient_id"].map(id_key).groupby(known["image"]).nunique()
    candidates.leave_out(rows["image"].map(owners) > 1, SEVERAL_PATIENTS, rows["patient_id"])
    if dataset.views:
        candidates.keep_views(dataset.views)
    candidates.keep_texts(dataset.section)
    return candidates


def scan_rows(dataset: Dataset, root: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table's rows in our columns and under their numbers, and the problems that keep it from being used."""
    if root.is_dir():
        raise UserError(f"{root} is a folder. Set the `path` of a `table` data set to the table's file.")
    columns = list(get_args(Column))
    rename = {str(ours): theirs for ours, theirs in dataset.columns.items()}
    # `where` and `fields` may name a column that has a role, by either of its names.
    roles = {column_key(name): ours for ours in columns for name in (ours, rename.get(ours, ours))}
    fields = dataset.fields or {}
    named = (*(dataset.where or {}), *fields.values())
    read_as = {name: roles.get(column_key(name), f"column {column_key(name)}") for name in named}
    if answers := [field for field, name in fields.items() if read_as[name] == "text"]:
        raise UserError(f"The field `{answers[0]}` is the text that is to be drafted. Take it out of `fields`.")
    rename = {ours: name for name, ours in read_as.items()} | rename
    table, problems = scan_table(root, ["image", "text"], rename, columns, encoding=dataset.encoding)
    rows = table.reindex(columns=columns, fill_value="")
    rows = rows.assign(**{FIELD + field: table[read_as[name]] for field, name in fields.items()})
    rows = rows.mask(rows.isin(BLANKS), "").assign(reason="")
    for name, values in (dataset.where or {}).items():
        allowed = [id_key(str(value)) for value in (values if isinstance(values, list) else [values])]
        rows.loc[~table[read_as[name]].map(id_key).isin(allowed), "reason"] = "does not match `where`"
    for column in "case_id", "patient_id", "study_id":
        rounded = rows[column].str.fullmatch(r"\d([.,]\d+)?[Ee]\+\d+") & (rows["reason"] == "")
        if rounded.any():
            problems.append(
                f"{name_rows(rows.index[rounded])}: a spreadsheet has rounded ids in `{column}`. "
                "Export the table again with that column as text."
            )
    folder = root.parent / Path(dataset.image_root or "").expanduser()
    names = [str(PurePosixPath(name.replace("\\", "/"))) if name else "" for name in rows["image"]]
    rows["image"] = pd.Series([_locate(folder, name) if name else "" for name in names], rows.index, dtype=str)
    given_ids = zip(rows["case_id"], names, strict=True)
    rows["case_id"] = pd.Series(
        [given or name or f"entry {n}" for n, (given, name) in enumerate(given_ids, 1)], rows.index, dtype=str
    )
    return rows, problems


def _rows(dataset: Dataset, root: Path) -> pd.DataFrame:
    rows, problems = scan_rows(dataset, root)
    if problems:
        raise UserError("\n".join(f"{root}, {problem}" for problem in problems))
    return rows


def _locate(folder: Path, name: str) -> str:
    """An image's path, in the form that exists: macOS stores accents as characters of their own."""
    decomposed = unicodedata.normalize("NFD", name)
    return str(folder / (decomposed if decomposed != name and (folder / decomposed).exists() else name))


def _fill_from_dicom(rows: pd.DataFrame) -> None:
    lacking = rows["image"][(rows[list(DICOM_TAGS)] == "").any(axis=1) & (rows["image"] != "") & (rows["reason"] == "")]
    tags = pd.DataFrame([_dicom_tags(Path(image)) for image in lacking], lacking.index, list(DICOM_TAGS))
    for column in DICOM_TAGS:
        rows[column] = rows[column].where(rows[column] != "", as_text(tags[column].reindex(rows.index)))


def _dicom_tags(path: Path) -> dict[str, str]:
    try:
        return dict(zip(DICOM_TAGS, dicom_tags(path, list(DICOM_TAGS.values())), strict=True))
    except Exception:  # the image check meets the same fault, and lists it
        return {}


def _require_patients(cases: pd.DataFrame, root: Path) -> None:
    """Refuses cases without a patient id, unless the image is unreadable and will be left out anyway."""
    unknown = cases[cases["patient_id"] == ""]
    if any(map(_is_readable, unknown["image"])):
        ids = first_few(unknown["case_id"])
        raise UserError(
            f"{root} gives no patient id for {ids}, so a patient could be both in training and "
            "in the test. Fill a `patient_id` column (or map one in `columns`). If every case comes from another "
            "patient, say `independent_cases: true`.",
            private=[ids],
        )


def _is_readable(image: str) -> bool:
    try:
        load_image(image, at_least=1)
    except ImageError:
        return False
    return True


def _complete_ids(frame: pd.DataFrame) -> None:
    """Makes study ids unique across patients, and fills blank study and patient ids from the others."""
    studies, patients = frame["study_id"], frame["patient_id"]
    known = (studies != "") & (patients != "")
    owners = patients[known].groupby(studies[known])
    spellings = patients[known].map(id_key).groupby(studies[known]).nunique()
    # A DICOM UID is unique in the world, so two ids that share one are one person.
    shared = known & (
        studies.map(spellings).astype(float) > studies.str.fullmatch(DICOM_UID).map({True: MOST_ALIASES, False: 1})
    )
    if shared.any():
        log.info("Some study ids occur under several patients, and are read as numbered within each patient.")
    frame["study_id"] = studies.mask(
        shared, patients.map(id_key).map(patients.groupby(patients.map(id_key)).min()) + "/" + studies
    ).mask(studies == "", frame["case_id"])
    patients = patients.mask(patients == "", as_text(studies.map(owners.first())))
    frame["patient_id"] = patients.mask(patients == "", frame["study_id"])
