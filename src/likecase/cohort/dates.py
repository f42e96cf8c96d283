"""Dates as tables and DICOM headers spell them. They become ISO text, which sorts in order of time."""

import re

import pandas as pd

# As DICOM, HL7 and MIMIC have them.
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[.,]0|([ T_]?)(\d{1,6})(?:[.,]\d*)?)?")
YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4})\b,?(.*)")
# Anything less, such as a year alone, would be completed with a guess.
WHOLE_DAY = re.compile(r"\d{4}([./-]\d\d?){2}|(\d\d?\W+[a-z]{3,}|[a-z]{3,}\W+\d\d?)\W+\d{4}", re.IGNORECASE)
ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d:?\d\d)$")
# What anonymisers, spreadsheets and databases write for a date that they lack.
PLACEHOLDERS = ("0001-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "9999-12-31")
ADVICE = "Write dates as 2020-03-04, with or without a time. 3/4/2020 is read only if other rows tell which is the day."


def read_dates(cells: pd.Series) -> pd.Series:
    """Each cell as `2020-03-04` or `2020-03-04T09:30:00`. A blank stays blank, and what is no date becomes NaN."""
    typed = [cell for cell in cells.unique().tolist() if cell]
    parts = [found for cell in typed if (found := YEAR_LAST.fullmatch(cell))]
    day_first, day_second = (any(int(found[place]) > 12 for found in parts) for place in (1, 2))
    order = None if day_first == day_second else (2, 1) if day_first else (1, 2)
    # A time in a column of its own that was stored as a number has lost its leading zeros, as MIMIC's have.
    times = [found[5] for cell in typed if (found := COMPACT.fullmatch(cell)) and found[4]]
    lost_zeros = not any(time.startswith("0") and time != "0" for time in times)
    # Zones count only if every date has one, since the others are in local time.
    local = typed if all(map(ZONE.search, typed)) else [ZONE.sub(r"\1", cell) for cell in typed]
    texts = [_year_first(cell, order, lost_zeros) for cell in local]
    parsed = pd.to_datetime(texts, format="mixed", errors="coerce", utc=True)
    dates = pd.Series(parsed.tz_localize(None).to_numpy("M8[s]").astype(str), typed, dtype=str)[parsed.notna()]
    # Spreadsheets give a bare date the time of midnight.
    dates = dates.str.removesuffix("T00:00:00").mask(dates.str.startswith(PLACEHOLDERS), "")
    return cells.map(dates).mask(cells == "", "")


def is_earlier(one: str, other: str) -> bool:
    """Whether a date is surely before another. A day without a time is neither before nor after a time on that day."""
    return one < other and not other.startswith(one)


def _year_first(cell: str, order: tuple[int, int] | None, lost_zeros: bool) -> str:
    """`order` holds the places of the month and the day, in dates that end with the year."""
    if found := COMPACT.fullmatch(cell):
        time = found[5].zfill(6) if found[4] and lost_zeros else (found[5] or "").ljust(6, "0")
        return f"{found[1]}-{found[2]}-{found[3]}T{time[:2]}:{time[2:4]}:{time[4:]}"
    if found := YEAR_LAST.fullmatch(cell):
        return f"{found[3]}-{found[order[0]]:0>2}-{found[order[1]]:0>2}{found[4]}" if order else ""
    return cell if WHOLE_DAY.match(cell) else ""
