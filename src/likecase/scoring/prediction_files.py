"""Finds our columns in other tools' files, whatever their layout and names, and the texts in those columns."""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from likecase.cohort.formats.table_rows import BLANKS
from likecase.core.errors import UserError
from likecase.generation.thoughts import CHANNEL, FINAL, THOUGHTS, without_thoughts
from likecase.readers.table_header import NoHeader, cell_text, column_key
from likecase.readers.tables import format_suffix, read_table, read_text
from likecase.text.wrappers import printed_list, shared_instruction, without_marks, without_prompt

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
    "study_id": ["study_id", "study_uid", "study_instance_uid", "accession_number", "accession"],
    "system": ["system"],
    "protocol": ["protocol"],
}
PATIENT = re.compile(r"\w*(patient|subject)(id|uid|name)")
# A first cell like this may be a column's name or a text, and a wrong guess would add or lose a case.
HEADER_LIKE = re.compile(r"[\w-]+(?: [\w-]+){0,2}")
PROMPTS = ["prompt", "question", "instruction"]
# Other tools' prompts ask for more kinds of thought than our generators' models write by themselves.
THOUGHT_MARKS = [
    *THOUGHTS,
    *((f"<{tag}>", f"</{tag}>") for tag in ("thinking", "thought", "reasoning")),
    (f"{CHANNEL}analysis", FINAL),
]


def read_columns(
    path: Path, names: Mapping[str, list[str]], encoding: str | None, header_only: bool = False
) -> pd.DataFrame:
    """A file's columns under their `column_key`. A file of bare texts has `text` alone."""
    keys = [column_key(name) for some_names in names.values() for name in some_names]
    texts = [*names["text"], *names.get("reference", [])]

    def read(any_of: Sequence[str]) -> pd.DataFrame:
        table = read_table(path, [], optional=keys, any_of=any_of, encoding=encoding, header_only=header_only)
        return table.rename(columns=lambda name: column_key(name) if PATIENT.fullmatch(column_key(name)) else name)

    if not path.is_file():
        try:
            return read([*names["case_id"], *texts])
        except NoHeader as error:
            raise UserError(f"{error} A pipe is read only once, so save texts without a header as a file.") from None
    with suppress(NoHeader):
        return read(names["case_id"])
    name, cells = "text", _bare_texts(path, encoding)
    if cells is None and (cells := _only_column(path, encoding)):
        if column_key(cells[0]) in map(column_key, texts):
            name = column_key(cells.pop(0))
        elif HEADER_LIKE.fullmatch(cells[0].strip()):
            cells = None
    if cells is not None:
        return pd.DataFrame({name: pd.Series([cell_text(cell) for cell in cells if not header_only], dtype=str)})
    try:
        return read(texts)
    except NoHeader:
        raise UserError(
            f"{path} has no header with a column `{'` or `'.join(texts)}`. If it has a header, name the texts' column "
            "with --columns text=NAME, or with `columns` in a config. If it has none, add a first row such as "
            "`id,text`, or save one text a line as a .txt file."
        ) from None


def _only_column(path: Path, encoding: str | None) -> list[str] | None:
    """The cells of a CSV or TSV file of one column. The table reader would skip blank ones, which are cases here."""
    if (delimiter := {".csv": ",", ".tsv": "\t"}.get(format_suffix(path))) is None:
        return None
    try:
        rows = list(csv.reader(io.StringIO(read_text(path, encoding), newline=""), delimiter=delimiter, strict=True))
    except csv.Error:
        return None
    cells = [row[0] if row else "" for row in rows]
    has_other_delimiter = all(re.match(r"[^\s;|]*[;|\t]", cell) for cell in cells if cell)
    return None if has_other_delimiter or any(len(row) > 1 for row in rows) else cells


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


def our_columns(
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
            ours[role] = table[column_key(found[0])].replace(BLANKS if role in ("patient_id", "study_id") else [], "")
            if role in ("case_id", "system", "patient_id") and (blanks := int((ours[role] == "").sum())):
                raise UserError(f"{path}: `{found[0]}` is blank in {blanks:,} of {len(table):,} rows. Fill it in.")
    return ours


def unwrapped(path: Path, cells: pd.Series, table: pd.DataFrame, what: str, remark: Callable[[str], None]) -> list[str]:
    """The texts in `cells`, a column of `table`, without what a tool wrapped them in. `remark` is told what went."""
    prompts = next((list(table[name]) for name in PROMPTS if name in table and not table[name].equals(cells)), None)
    given = list(cells)
    listed = [_out_of_list(path, text) for text in given]
    answers = list(map(without_prompt, listed, prompts or [shared_instruction(listed)] * len(listed)))
    spoken = [without_thoughts(text, THOUGHT_MARKS) for text in answers]
    plain = list(map(without_marks, spoken))
    steps = {
        "a Python list's brackets": (given, listed),
        "an echoed prompt": (listed, answers),
        "thoughts": (answers, spoken),
        "start or end marks": (spoken, plain),
    }
    counts = {wrapper: sum(map(str.__ne__, before, after)) for wrapper, (before, after) in steps.items()}
    if removed := ", ".join(f"{wrapper} from {count:,}" for wrapper, count in counts.items() if count):
        remark(f"Removed from the {len(given):,} {what} before scoring: {removed}.")
    return plain


def _out_of_list(path: Path, text: str) -> str:
    if (items := printed_list(text)) is None:
        return text
    if len(items) > 1 and any(" " in item.strip() for item in items):
        raise UserError(
            f"{path} has a list of several texts in one cell. Join them if they are one report's sentences, or else "
            "keep one."
        )
    return " ".join(items).strip()


def possible_ids(table: pd.DataFrame, ours: pd.DataFrame) -> dict[str, list[str]]:
    """The columns of `table` that could tell its cases apart: those with another word in each row, bar the texts."""
    texts = [ours[role] for role in ("text", "reference") if role in ours]
    return {
        str(name): list(cells)
        for name, cells in table.items()
        if cells.is_unique and cells.str.fullmatch(r"\S+").all() and not any(map(cells.equals, texts))
    }
