"""Tables as people really save them: CSV, TSV, xlsx, JSON and Parquet. Every cell is read as text."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, tee
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from likecase.core.errors import UserError
from likecase.readers.table_binary import parquet_rows, sheet_rows
from likecase.readers.table_delimited import delimited_rows
from likecase.readers.table_header import HEADER_WITHIN_ROWS, SPARE_COLUMNS, Row, WantedColumns, cell_text, column_key
from likecase.readers.table_json import json_rows

MAX_BYTES = 2**30
ROWS_SHOWN = 10
HEADER_WITHIN_CHARACTERS = 2**22
WORKBOOKS, JSON = (".xlsx", ".xlsm"), (".json", ".jsonl", ".ndjson")
NESTED: dict[type, str] = {list: "a list", dict: "an object", bytes: "a file's bytes"}

Flattener = Callable[[Any], Any]
"""Turns a cell that holds a list, an object or bytes into text, if its column may hold such a thing."""


def read_table(
    path: str | Path,
    required: Sequence[str],
    rename: Mapping[str, str] = {},
    optional: Sequence[str] = (),
    *,
    any_of: Sequence[str] = (),
    encoding: str | None = None,
    header_only: bool = False,
) -> pd.DataFrame:
    """A frame of stripped strings with lower-case headers, in which a blank is "".

    `rename` maps our name of a column to the user's. Those, and the `required` and `optional` names, match whatever
    their case, spaces and punctuation. The header is the first row with all the required ones and one of `any_of`.
    With `header_only` the frame has no rows, which lets a caller refuse wrong columns before a large file is parsed.
    """
    frame, problems = scan_table(
        Path(path), required, rename, optional, any_of=any_of, encoding=encoding, header_only=header_only
    )
    if problems:
        raise UserError("\n".join(f"{path}, {problem}" for problem in problems))
    return frame.reset_index(drop=True)


def scan_table(
    path: Path,
    required: Sequence[str],
    rename: Mapping[str, str],
    optional: Sequence[str],
    *,
    any_of: Sequence[str] = (),
    encoding: str | None = None,
    header_only: bool = False,
    flatten: Mapping[str, Flattener] = {},
) -> tuple[pd.DataFrame, list[str]]:
    """Reads as `read_table` does, but returns the sound rows under their numbers, and what is wrong with the others."""
    theirs = {name: column_key(rename.get(name, name)) for name in [*optional, *required, *rename]}
    needed = {theirs[name]: rename.get(name, name) for name in [*required, *rename]}
    if len(needed) < len({*required, *rename}):
        raise UserError(f"The column mapping for {path} uses one column twice. Give each column one role.")
    wanted = WantedColumns(needed, {theirs[name]: name for name in [*theirs, *rename]}, any_of)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        rows = _rows(path, wanted, encoding, header_only)
        header = wanted.find_header(path, rows)
        return _frame(path, header, iter(()) if header_only else rows, wanted, flatten)
    except (OSError, EOFError, zlib.error, pa.ArrowException, UnicodeError) as error:
        raise UserError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a file that may be gzipped."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(path)
    return decode_text(data, path, encoding)


def decode_text(data: bytes, name: str | Path, encoding: str | None = None) -> str:
    """Decodes Unicode, or the given encoding. Code pages cannot be told apart, so none is guessed."""
    advice = "Save it as UTF-8, or name its code page (cp1252, cp1251, gbk...) in a table's `encoding` or `--encoding`."
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise UserError(f"There is no encoding `{encoding}` to read {name} in. {advice}") from None
    except UnicodeError:
        raise UserError(f"{name} is not {encoding or 'Unicode'} text. {advice}") from None
    if "\0" in text:
        raise UserError(f"{name} holds NUL bytes, so it is not text. {advice}")
    return text.removeprefix("\ufeff")


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format, whether or not it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def name_rows(numbers: Iterable[int | str]) -> str:
    """Words a list of row numbers for a message."""
    rows = list(dict.fromkeys(numbers))
    more = f" and {len(rows) - ROWS_SHOWN:,} more" if len(rows) > ROWS_SHOWN else ""
    return f"{'row' if len(rows) == 1 else 'rows'} {', '.join(map(str, rows[:ROWS_SHOWN]))}{more}"


def _too_large(path: Path) -> UserError:
    return UserError(f"{path} is over the limit of {MAX_BYTES / 2**30:g} GB for a table. Remove unused columns.")


def _rows(path: Path, wanted: WantedColumns, encoding: str | None, header_only: bool) -> Iterator[Row]:
    suffix = format_suffix(path)
    if suffix in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is in a format that is not read. Save it as .xlsx or .csv.")
    if suffix in WORKBOOKS:
        return sheet_rows(path, wanted)
    if suffix == ".parquet":
        return parquet_rows(path)
    text = read_text(path, encoding)
    if suffix in JSON:
        return json_rows(path, text, wanted)
    return delimited_rows(path, text[:HEADER_WITHIN_CHARACTERS] if header_only else text, wanted)


def _frame(
    path: Path, header: list[str], rows: Iterator[Row], wanted: WantedColumns, flatten: Mapping[str, Flattener]
) -> tuple[pd.DataFrame, list[str]]:
    """Builds the frame from the rows under the header, and describes those that do not fit it."""
    names = _column_names(path, header, wanted)
    used = [position for position in names if column_key(header[position]) in wanted.known]
    named, least = max(position for position, cell in enumerate(header) if cell) + 1, max(used, default=0) + 1
    can_spill = format_suffix(path) not in WORKBOOKS
    columns: dict[int, list[str]] = {position: [] for position in names}
    numbers: list[int] = []
    faults: dict[str, list[int]] = {}
    # Rows may all end in a spare separator. Where only some do, a text's separator may have shifted their cells.
    rows, ahead = tee(rows)
    can_shift = names.get(named - 1) != "text" and any(
        len(row) == len(header) and any(row) and not wanted.is_header(row)
        for _, row in islice(ahead, HEADER_WITHIN_ROWS)
    )
    del ahead
    flatteners = {position: flatten[name] for position, name in names.items() if name in flatten}
    for number, given in rows:
        values = [flatteners[at](v) if at in flatteners and type(v) in NESTED else v for at, v in enumerate(given)]
        cells = [cell_text(value) for value in values]
        if not any(cells) or cells == header:
            continue
        if len(cells) < least or (can_spill and len(cells) > len(header) and (can_shift or any(cells[named:]))):
            fault = (
                f"{len(cells)} cells stand under a header of {len(header)}. Name every column, put quotes around a "
                "text that holds the separator or a line break, and remove notes that are not part of the table."
            )
            faults.setdefault(fault, []).append(number)
        elif nested := [position for position in used if type(values[position]) in NESTED]:
            name, held = header[nested[0]], NESTED[type(values[nested[0]])]
            fault = f"`{name}` holds {held}, where one text or number is needed. Put that in a column of its own."
            faults.setdefault(fault, []).append(number)
        else:
            numbers.append(number)
            for position, column in columns.items():
                column.append(cells[position] if position < len(cells) else "")
    frame = pd.DataFrame({name: pd.Series(columns.pop(position), dtype=str) for position, name in names.items()})
    problems = [f"{name_rows(at)}: {fault}" for fault, at in faults.items()]
    return frame.set_axis(pd.Index(numbers, dtype=int)), problems[:ROWS_SHOWN]


def _column_names(path: Path, header: list[str], wanted: WantedColumns) -> dict[int, str]:
    """The name in the frame of each position that is kept."""
    names: dict[int, str] = {}
    for position, cell in enumerate(header):
        if name := wanted.known.get(column_key(cell)):
            if name in names.values():
                raise UserError(f"{path} has two columns that are read as `{name}`. Rename one.")
            names[position] = name
        elif cell and len(names) < SPARE_COLUMNS and cell.lower() not in [*wanted.known.values(), *names.values()]:
            names[position] = cell.lower()
    return names
