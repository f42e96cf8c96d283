"""The rows of workbooks and Parquet files."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from likecase.core.errors import UserError
from likecase.readers.table_header import HEADER_WITHIN_ROWS, Row, WantedColumns


def sheet_rows(path: Path, wanted: WantedColumns) -> Iterator[Row]:
    """The rows of the one visible sheet that has the header."""
    try:
        yield from _sheet_rows(path, wanted)
    except (UserError, PermissionError):
        raise
    except Exception:  # openpyxl meets damage with errors of any kind, which may quote a cell
        raise UserError(
            f"{path} is not a workbook, is damaged, or has a password. Save it again as .xlsx or .csv."
        ) from None


def _sheet_rows(path: Path, wanted: WantedColumns) -> Iterator[Row]:
    import openpyxl  # slow to import, and only workbooks need it

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state too small a size, which would cut the table short
        width = 0
        for number, cells in enumerate(sheet.iter_rows(), 1):
            width = max(width, len(cells))
            yield number, [_as_shown(cell) for cell in cells] + [None] * (width - len(cells))

    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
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
    """A cell's value, blank for an error, and with the leading zeros that its number format shows."""
    if cell.data_type == "e":
        return None
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def parquet_rows(path: Path) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        yield 0, file.schema_arrow.names
        batches = (zip(*(column.to_pylist() for column in b.columns), strict=True) for b in file.iter_batches(512))
        yield from enumerate((row for batch in batches for row in batch), 1)
