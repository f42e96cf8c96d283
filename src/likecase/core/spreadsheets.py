"""Keeping users' text as text in a file that a spreadsheet may open."""

import pandas as pd


def escape_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return table.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
