"""Dates as tables and DICOM headers spell them. They become ISO text, which sorts in order of time."""

import re

import pandas as pd

# DICOM's and MIMIC's. A time that was stored as a number has lost its leading zeros.
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\.0|[ T_]?(\d{1,6})(?:\.\d*)?)?")
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})\b,?(.*)")
# Anything less, such as a year alone, would be completed with a guess.
WHOLE_DAY = re.compile(r"\d{4}([./-]\d\d?){2}|(\d\d?\W+[a-z]{3,}|[a-z]{3,}\W+\d\d?)\W+\d{4}", re.IGNORECASE)
ADVICE = "Write dates as 2020-03-04, with or without a time. 3/4/2020 is read only if other rows tell which is the day."


def read_dates(cells: pd.Series) -> pd.Series:
    """Each cell as `2020-03-04` or `2020-03-04T09:30:00`. A blank stays blank, and what is no date becomes NaN."""
    typed = [cell for cell in cells.unique().tolist() if cell]
    parts = [found for cell in typed if (found := YEAR_LAST.fullmatch(cell))]
    day_first, day_second = (any(int(found[place]) > 12 for found in parts) for place in (1, 2))
    order = None if day_first == day_second else (2, 1) if day_first else (1, 2)
    parsed = pd.to_datetime([_year_first(cell, order) for cell in typed], format="mixed", errors="coerce", utc=True)
    # Spreadsheets give a bare date the time of midnight.
    dates = pd.Series(parsed.tz_localize(None).to_numpy("M8[s]").astype(str), typed, dtype=str)
    return cells.map(dates[parsed.notna()].str.removesuffix("T00:00:00")).mask(cells == "", "")


def is_earlier(one: str, other: str) -> bool:
    """Whether a date is surely before another. A day without a time is neither before nor after a time on that day."""
    return one < other and not other.startswith(one)


def _year_first(cell: str, order: tuple[int, int] | None) -> str:
    """`order` holds the places of the month and the day, in dates that end with the year."""
    if found := COMPACT.fullmatch(cell):
        time = (found[4] or "").zfill(6)
        return f"{found[1]}-{found[2]}-{found[3]}T{time[:2]}:{time[2:4]}:{time[4:]}"
    if found := YEAR_LAST.fullmatch(cell):
        return f"{found[3]}-{found[order[0]]:0>2}-{found[order[1]]:0>2}{found[4]}" if order else ""
    return cell if WHOLE_DAY.match(cell) else ""
