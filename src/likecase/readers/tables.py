"""Tables as people really save them: CSV, TSV, xlsx, JSON Lines and Parquet. Every cell is read as text."""

import csv
import gzip
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from bs4.dammit import UnicodeDammit

from likecase.core.errors import UserError

MAX_BYTES = 2**30
HEADER_WITHIN_ROWS = 50
DELIMITERS = ",;\t|"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

Row = tuple[int, Sequence[Any]]
"""A row's number in its file, and its cells."""


@dataclass(frozen=True)
class _Wanted:
    """Our column names, by the `_key` of the name that the file gives them."""

    required: dict[str, str]
    known: dict[str, str]

    def is_header(self, cells: Sequence[Any]) -> bool:
        keys = {_key(cell) for cell in cells if isinstance(cell, str)}
        return bool(keys) and self.required.keys() <= keys


def read_table(
    path: str | Path, required: Sequence[str], rename: Mapping[str, str] = {}, optional: Sequence[str] = ()
) -> pd.DataFrame:
    """A frame of stripped strings with lower-case headers, in which a blank is "".

    `rename` maps our name of a column to the user's. Those, and the `required` and `optional` names, match whatever
    their case, spaces and punctuation. The header is the first row that has all the required ones.
    """
    path = Path(path)
    theirs = {name: rename.get(name, name) for name in [*optional, *required, *rename]}
    needed = dict.fromkeys([*required, *rename])
    if len({_key(theirs[name]) for name in needed}) < len(needed):
        raise UserError(f"The column mapping for {path} uses one column twice. Give each column one role.")
    wanted = _Wanted({_key(theirs[n]): theirs[n] for n in needed}, {_key(t): ours for ours, t in theirs.items()})
    wanted.known.update({_key(name): ours for ours, name in rename.items()})
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path} is in a format that is not read. Save it as .xlsx or .csv.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        return _frame(path, READERS.get(suffix, _delimited)(path, wanted), wanted)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise UserError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_text(path: Path) -> str:
    """The text of a file that may be gzipped."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(path)
    return decode_text(data, path)


def decode_text(data: bytes, name: str | Path) -> str:
    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    supported = (decoded.original_encoding or "").startswith(("utf-", "windows-1252"))
    if not supported or decoded.contains_replacement_characters or "\0" in text:
        raise UserError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text, or holds NUL bytes. Save it as UTF-8.")
    return text


def _too_large(path: Path) -> UserError:
    return UserError(f"{path} is over the limit of {MAX_BYTES / 2**30:g} GB for a table. Remove unused columns.")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _frame(path: Path, rows: Iterator[Row], wanted: _Wanted) -> pd.DataFrame:
    header = _find_header(path, rows, wanted)
    names: dict[int, str] = {}
    for position, cell in enumerate(header):
        name = wanted.known.get(_key(cell))
        if name in names.values():
            raise UserError(f"{path} has two columns that are read as `{name}`. Rename one.")
        if name or (cell and cell.lower() not in [*wanted.known.values(), *names.values()]):
            names[position] = name or cell.lower()
    used = [position for position in names if _key(header[position]) in wanted.known]
    width = max(position for position, cell in enumerate(header) if cell) + 1
    least = max(used, default=0) + 1
    columns: dict[int, list[str]] = {position: [] for position in names}
    for number, values in rows:
        cells = [_text(value) for value in values]
        if not any(cells) or cells == header:
            continue
        if len(cells) < least or any(cells[width:]):
            raise UserError(
                f"{path}, row {number}: {len(cells)} cells stand under a header of {width}. Put quotes around a text "
                "that holds the separator or a line break, and remove notes that are not part of the table."
            )
        for position in used:
            if isinstance(values[position], list | dict | bytes):
                raise UserError(f"{path}, row {number}: `{names[position]}` must be one text or number.")
        for position, column in columns.items():
            column.append(cells[position] if position < len(cells) else "")
    return pd.DataFrame({name: pd.Series(columns.pop(position), dtype=str) for position, name in names.items()})


def _find_header(path: Path, rows: Iterable[Row], wanted: _Wanted) -> list[str]:
    seen: set[str] = set()
    for _, cells in islice(rows, HEADER_WITHIN_ROWS):
        if wanted.is_header(cells):
            return [_text(cell) for cell in cells]
        seen = max(seen, {_key(_text(cell)) for cell in cells} & wanted.required.keys(), key=len)
    # The rows that were seen are not shown: in a table without a header they hold reports.
    missing = ", ".join(f"`{name}`" for key, name in wanted.required.items() if key not in seen)
    raise UserError(
        f"{path} has no column {missing}. Its header must name {', '.join(wanted.required.values())} within the first "
        f"{HEADER_WITHIN_ROWS} rows. Rename the columns or, for a data set, map them under `columns`."
    )


def _text(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, float):
        # One blank makes pandas save a column of whole numbers as floats.
        return "" if pd.isna(value) else repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _delimited(path: Path, wanted: _Wanted) -> Iterator[Row]:
    text = read_text(path)
    csv.field_size_limit(MAX_BYTES)

    def split(delimiter: str, strict: bool) -> Any:
        lines = (match[0] for match in LINE.finditer(text))
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def likeness(delimiter: str) -> tuple[int, int]:
        start = islice(split(delimiter, strict=False), HEADER_WITHIN_ROWS)
        return max(((len(wanted.required.keys() & map(_key, row)), len(row)) for row in start), default=(0, 0))

    reader, number = split(max(DELIMITERS, key=likeness), strict=True), 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise UserError(
            f"{path}, row {number}: a quotation mark is not closed where its cell ends. "
            "Put quotes around the whole cell, and double those inside it."
        ) from None


def _sheet(path: Path, wanted: _Wanted) -> Iterator[Row]:
    import openpyxl  # slow to import, and only workbooks need it

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state too small a size, which would cut the table short
        width = 0
        for number, cells in enumerate(sheet.iter_rows(), 1):
            width = max(width, len(cells))
            yield number, [_as_shown(cell) for cell in cells] + [None] * (width - len(cells))

    with path.open("rb") as file:
        try:
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        except (KeyError, zipfile.BadZipFile):
            raise UserError(f"{path} is not a workbook, or has a password. Save it again as .xlsx or .csv.") from None
        fitting = [
            sheet
            for sheet in sheets
            if sheet.sheet_state == "visible"
            and any(wanted.is_header(cells) for _, cells in islice(rows(sheet), HEADER_WITHIN_ROWS))
        ]
        if len(fitting) > 1:
            titles = ", ".join(sheet.title for sheet in fitting)
            raise UserError(f"{path} has the table's header on several sheets ({titles}). Keep one, or join them.")
        yield from rows((fitting or sheets)[0])


def _as_shown(cell: Any) -> Any:
    if cell.data_type == "e":
        return None
    if isinstance(cell.value, str):
        return cell.value.replace("_x000D_", "\r")
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _parquet(path: Path, _: _Wanted) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        yield 0, file.schema_arrow.names
        batches = (zip(*(column.to_pylist() for column in b.columns), strict=True) for b in file.iter_batches(4096))
        yield from enumerate((row for batch in batches for row in batch), 1)


def _json(path: Path, _: _Wanted) -> Iterator[Row]:
    records = {}
    for number, line in enumerate(LINE.finditer(read_text(path)), 1):
        if not line[0].strip():
            continue
        try:
            record = json.loads(line[0])
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise UserError(f"{path}, row {number} is not a JSON object. JSON Lines has one whole object a line.")
        records[number] = {key.strip().lower(): value for key, value in record.items()}
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    yield 0, header
    yield from ((number, [record.get(key) for key in header]) for number, record in records.items())


READERS = {".xlsx": _sheet, ".xlsm": _sheet, ".parquet": _parquet, ".jsonl": _json, ".ndjson": _json, ".json": _json}
