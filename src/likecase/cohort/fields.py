"""What else is known of a case before it is reported, such as its indication: `fields.parquet`."""

import logging
import re
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import FIELD, Candidates, tidy
from likecase.cohort.headers import find_headers
from likecase.cohort.splits import text_keys
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.text.markup import strip_markup

log = logging.getLogger(__name__)
FILE = "fields.parquet"
MOSTLY = 0.5
# A shorter value, such as a stain or a side, is no quotation.
FEWEST_QUOTED_WORDS = 3
_INDICATION = re.compile("indication|history|reason|clinical information", re.IGNORECASE)


def read_indication(report: str) -> str:
    """The sections that say why the study was asked for. Only the first paragraph of each counts.

    A report without a header for its findings lets them follow, and they must not reach a prompt.
    """
    report = strip_markup("\n".join(report.splitlines()))
    headers = list(find_headers(report))
    ends = [header.start for header in headers[1:]] + [len(report)]
    parts = [
        re.split(r"\n\s*\n", report[header.end : end].strip())[0]
        for header, end in zip(headers, ends, strict=False)
        if _INDICATION.search(report[header.start : header.end])
    ]
    return " ".join(dict.fromkeys(filter(None, map(tidy, parts))))


def write_fields(folder: Path, candidates: Candidates) -> None:
    """Blanks a value that gives away most of its case's text, and refuses a field that mostly does."""
    cases = candidates.kept.sort_values("case_id")
    fields = cases[[column for column in cases if str(column).startswith(FIELD)]]
    fields = fields.rename(columns=lambda column: column.removeprefix(FIELD))
    texts = text_keys(cases["text"]) if len(fields.columns) else []
    for name in fields.columns:
        pairs = zip(texts, text_keys(fields[name]), strict=True)
        shares = pd.Series([_share_given(text, value) for text, value in pairs], fields.index)
        answers, many = shares > MOSTLY, MOSTLY * (fields[name] != "").sum()
        if answers.sum() > many:
            raise UserError(
                f"The field `{name}` holds the text that is to be drafted, or most of it. Take it out of `fields`."
            )
        if (quoted := ((shares > 0) & (fields[name].str.count(r"\S+") >= FEWEST_QUOTED_WORDS)).sum()) > many:
            log.warning(
                "The field `%s` is a part of the text to be drafted in %d cases, so a system that reads it can score "
                "by copying it. Take that part out of the text, or the field out of `fields`.",
                name,
                quoted,
            )
        if answers.any():
            log.warning(
                "The field `%s` holds the text to be drafted in %d cases, and is blank there.", name, answers.sum()
            )
            fields.loc[answers, name] = ""
    fields.set_axis(cases["case_id"].tolist()).to_parquet(folder / FILE)


def _share_given(text: str, value: str) -> float:
    """How much of the text the value spells out, where one holds the other."""
    return 1 if text in value else len(value) / len(text) if value in text else 0


def read_field(folder: Path, name: str) -> dict[str, str]:
    """Each case's value, by its id."""
    return {str(case_id): value for case_id, value in pd.read_parquet(folder / FILE, columns=[name])[name].items()}


def field_digests(folder: Path, cases: pd.DataFrame) -> dict[str, str]:
    """A digest of each field for all cases, and for those that are trained on, under the names of their parts."""
    fields, trained = pd.read_parquet(folder / FILE), cases["case_id"][cases["split"] != "test"]
    return {
        f"{part} {name}": digest(list(rows[name].items()))[:12]
        for part, rows in (("all", fields), ("train+val", fields.loc[trained]))
        for name in fields.columns
    }
