"""Reads other tools' predictions and references as systems' drafts."""

import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import some
from likecase.cohort.formats.table import BLANKS
from likecase.cohort.ids import id_key
from likecase.core.errors import UserError
from likecase.readers.table_header import NoHeader, cell_text, column_key
from likecase.readers.tables import format_suffix, read_table, read_text
from likecase.records import Draft

# The names that each of our columns goes by. The first that a file has is used.
NAMES = {
    "case_id": ["case_id", "question_id", "image_id", "id"],
    "text": ["text", "prediction", "caption"],
    "reference": ["reference", "ground_truth"],
    "patient_id": [
        *("group_id", "patient_id", "subject_id", "patient", "subject", "mrn", "patient_mrn", "medical_record_number"),
        *("pat_id", "pt_id", "pid", "subj_id", "patient_number", "patient_no", "participant_id", "participant"),
        "person_id",
    ],
    "system": ["system"],
    "protocol": ["protocol"],
}
PATIENT = re.compile(r"\w*(patient|subject)(id|uid|name)")


def read_predictions(
    paths: Sequence[Path], references: Path | None = None, columns: Mapping[str, str] = {}, encoding: str | None = None
) -> list[list[Draft]]:
    """Reads each file as a system, or as the several that it names. `columns` maps our names to the files' own."""
    if unknown := columns.keys() - NAMES.keys():
        raise UserError(f"--columns cannot map `{min(unknown)}`. It maps {', '.join(NAMES)}.")
    names = {ours: [columns[ours], *usual] if ours in columns else usual for ours, usual in NAMES.items()}
    files = {path: _read(path, names, encoding) for path in [*paths, *([references] if references else [])]}
    for theirs in columns.values():
        if not any(column_key(theirs) in table for table in files.values()):
            raise UserError(f"--columns names `{theirs}`, but no file has such a column.")
    # Files are joined on an id that they all have, where there is one. In COCO's files `id` numbers the annotations.
    shared = [name for name in NAMES["case_id"][:-1] if all(column_key(name) in table for table in files.values())]
    names["case_id"] = names["case_id"] if "case_id" in columns else [*shared, *names["case_id"]]
    truth = _references(references, files[references], names, columns) if references else None
    systems: list[list[Draft]] = []
    for path, name in zip(paths, _system_names(paths), strict=True):
        if "text" not in columns and {"text", "prediction"} <= set(files[path]) and columns.get("reference") != "text":
            raise UserError(f"{path} has both `text` and `prediction`. Say which to score with --columns text=NAME.")
        table = _our_columns(path, files[path], names, columns)
        _require(path, table, "text")
        if truth is not None:
            table = _with_references(path, table, truth)
        _require(path, table, "reference", " Give the references' own file with --references.")
        systems += _drafts(table, name)
    return systems


def _read(path: Path, names: Mapping[str, list[str]], encoding: str | None) -> pd.DataFrame:
    """A file's columns under their `column_key`. A file of bare texts has `text` alone."""
    keys = [column_key(name) for some_names in names.values() for name in some_names]
    try:
        table = read_table(path, [], optional=keys, any_of=names["case_id"], encoding=encoding)
        return table.rename(columns=lambda name: column_key(name) if PATIENT.fullmatch(column_key(name)) else name)
    except NoHeader:
        if (texts := _bare_texts(path, encoding)) is None:
            raise
        return pd.DataFrame({"text": pd.Series([cell_text(text) for text in texts], dtype=str)})


def _bare_texts(path: Path, encoding: str | None) -> list[str] | None:
    """The lines of a text file, or the strings of a JSON list. None if the file is a table."""
    if format_suffix(path) == ".json":
        try:
            texts = json.loads(read_text(path, encoding))
        except ValueError:
            return None
        return texts if isinstance(texts, list) and all(isinstance(text, str) for text in texts) else None
    if format_suffix(path) in ("", ".txt", ".hyp", ".ref"):
        lines = io.StringIO(read_text(path, encoding), newline=None).readlines()
        return None if all("\t" in line for line in lines if line.strip()) else lines
    return None


def _our_columns(
    path: Path, table: pd.DataFrame, names: Mapping[str, list[str]], columns: Mapping[str, str]
) -> pd.DataFrame:
    """Picks our columns. One that `columns` gives a role has no other, unless it is an id."""
    taken = {column_key(columns[ours]): ours for ours in ("text", "reference") if ours in columns}
    ours = pd.DataFrame(index=table.index)
    for role, candidates in names.items():
        found = [name for name in candidates if column_key(name) in table and taken.get(column_key(name), role) == role]
        if role == "patient_id" and role not in columns:
            # Of several such columns the coarsest is the safe one, since it gives the widest intervals.
            found = sorted([*found, *filter(PATIENT.fullmatch, table)], key=lambda n: table[column_key(n)].nunique())
        if found:
            ours[role] = table[column_key(found[0])].replace(BLANKS if role == "patient_id" else [], "")
            if role in ("case_id", "system", "patient_id") and (blanks := int((ours[role] == "").sum())):
                raise UserError(f"{path}: `{found[0]}` is blank in {blanks:,} of {len(table):,} rows. Fill it in.")
    return ours


def _references(
    path: Path, table: pd.DataFrame, names: Mapping[str, list[str]], columns: Mapping[str, str]
) -> pd.DataFrame:
    truth = _our_columns(path, table, names, columns)
    # Beside columns of unknown meaning, `text` may be anything: in LLaVA's files it is the question.
    if "reference" not in truth and set(table) <= {column_key(name) for own in names.values() for name in own}:
        truth = truth.rename(columns={"text": "reference"})
    _require(path, truth, "reference")
    if "case_id" in truth and (repeated := truth["case_id"][truth["case_id"].duplicated()]).size:
        raise UserError(f"{path} has several references for {(ids := some(repeated))}. Keep one each.", private=[ids])
    return truth.filter(["case_id", "reference", "patient_id"])


def _require(path: Path, table: pd.DataFrame, column: str, advice: str = "") -> None:
    if column not in table:
        raise UserError(f"{path} has no column `{column}`. Name yours with --columns {column}=NAME.{advice}")


def _with_references(path: Path, table: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """Pairs by id, or in order where either side has no ids."""
    table = table.drop(columns=truth.columns.drop("case_id", errors="ignore"), errors="ignore")
    if "case_id" not in table or "case_id" not in truth:
        if len(table) != len(truth):
            raise UserError(
                f"{path} has {len(table):,} texts for {len(truth):,} references. Without ids they are paired in "
                "order, so each case needs one line, even if it is blank."
            )
        return table.join(truth)
    for lacking, having, what in (truth, table, "reference"), (table, truth, "prediction"):
        if (alone := having["case_id"][~having["case_id"].isin(lacking["case_id"])]).size:
            raise UserError(
                f"{path}: there is no {what} for {(ids := some(alone))}. Both files must have the same cases. "
                "Give a missing prediction as a blank text, which scores as wrong.",
                private=[ids],
            )
    return table.merge(truth, on="case_id")


def _system_names(paths: Sequence[Path]) -> list[str]:
    """The files' stems or, if those are not all different, their paths from the folder that they share."""
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    shared = os.path.commonpath([path.absolute().parent for path in paths])
    return [str(path.absolute().relative_to(shared)) for path in paths]


def _drafts(table: pd.DataFrame, name: str) -> Iterable[list[Draft]]:
    systems: dict[tuple[str, str], list[Draft]] = {}
    for number, row in enumerate(table.to_dict("records"), 1):
        case_id = row.get("case_id", f"line {number}")
        draft = Draft(
            case_id=case_id,
            group_id=id_key(row["patient_id"]) if "patient_id" in row else case_id,
            image="",
            image_hash="",
            reference=row["reference"],
            text=row["text"],
            system=row.get("system", name),
            protocol=row.get("protocol") or "as-given",
        )
        systems.setdefault((draft.system, draft.protocol), []).append(draft)
    return list(systems.values()) or [[]]
