"""Keeping users' text as text in a file that a spreadsheet may open."""

from pathlib import Path

import pandas as pd

from likecase.core.files import write_text


def escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Puts an apostrophe before each cell that starts like a formula, which a spreadsheet would otherwise run."""
    return table.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)


def csv_text(table: pd.DataFrame, float_format: str | None = None) -> str:
    return escape_formulas(table).to_csv(index=False, lineterminator="\n", float_format=float_format)


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))
