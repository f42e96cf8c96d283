"""What else is known of a case before it is reported, such as its indication: `fields.parquet`.

Attributes lie in a file of their own, which nothing that writes a prompt reads.
"""

import logging
import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import ATTRIBUTE, FIELD, tidy
from likecase.cohort.headers import find_headers
from likecase.config.strategies import PRIOR, PRIOR_CASE
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.text.markup import strip_markup
from likecase.text.sentences import split_sentences

log = logging.getLogger(__name__)
FILE, ATTRIBUTES = "fields.parquet", "attributes.parquet"
MOSTLY = 0.5
# A shorter value, such as a stain or a side, is no quotation.
FEWEST_QUOTED_WORDS = 3
_WORD, _SENTENCE_END = re.compile(r"[^\W_]+"), re.compile(r"[.;!?。](?!\d)")
_HEADERS = {
    "indication": re.compile("indication|history|reason|clinical information", re.IGNORECASE),
    "comparison": re.compile("comparison|reference exam", re.IGNORECASE),
}


def read_fields(report: str) -> dict[str, str]:
    """The sections that say why the study was asked for, and what it was compared with, to their first blank line.

    A report without a header for its findings lets them follow, and they must not reach a prompt.
    """
    report = strip_markup("\n".join(report.splitlines()))
    headers = list(find_headers(report))
    ends = [header.start for header in headers[1:]] + [len(report)]
    sections = [
        (report[header.start : header.end], re.split(r"\n\s*\n", report[header.end : end].strip())[0])
        for header, end in zip(headers, ends, strict=False)
    ]
    fields = {
        name: " ".join(dict.fromkeys(filter(None, (tidy(text) for title, text in sections if wanted.search(title)))))
        for name, wanted in _HEADERS.items()
    }
    # The comparison is the last section before the findings, so those may follow it even without a blank line.
    return fields | {"comparison": "".join(split_sentences(fields["comparison"])[:1])}


def write_fields(folder: Path, cases: pd.DataFrame, named: Collection[str]) -> None:
    """Blanks a value that gives away most of its case's text, and refuses a `named` field that mostly does.

    A prior report stays as it is, since radiologists do copy one forward.
    """
    cases = cases.sort_values("case_id").set_index("case_id").rename_axis(None)
    fields, attributes = (
        cases.filter(regex=f"^{start}").rename(columns=lambda column: column.partition(" ")[2])
        for start in (FIELD, ATTRIBUTE)
    )
    if PRIOR in named and fields[PRIOR].equals(cases["text"]):
        raise UserError(f"The field `{PRIOR}` is the text that is to be drafted. Take it out of `fields`.")
    for name in fields.columns.drop([PRIOR, PRIOR_CASE], errors="ignore"):
        pairs = list(zip(cases["text"], fields[name], strict=True))
        answers = pd.Series([_share_quoted(text, value) > MOSTLY for text, value in pairs], fields.index)
        many = MOSTLY * (fields[name] != "").sum()
        if name in named and answers.sum() > many:
            raise UserError(
                f"The field `{name}` holds the text that is to be drafted, or most of it. Take it out of `fields`."
            )
        long = ((text, value) for text, value in pairs if len(value.split()) >= FEWEST_QUOTED_WORDS)
        if name in named and (quoted := sum(_share_quoted(value, text) > MOSTLY for text, value in long)) > many:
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
    fields.to_parquet(folder / FILE)
    if len(attributes.columns):
        attributes.to_parquet(folder / ATTRIBUTES)


def _share_quoted(text: str, quoter: str) -> float:
    """How much of the text's letters the other spells out, in any order, by whole sentences or by runs of words."""
    sentences = [_WORD.findall(sentence) for sentence in _SENTENCE_END.split(text.casefold())]
    words = _WORD.findall(quoter.casefold())
    own, other = "".join(map("".join, sentences)), "".join(words)
    if own in other or other in own:
        return min(len(other) / len(own), 1) if own else 1
    # A value that was cut short ends in the start of a word.
    words[-1] = next((word for word in reversed([*chain(*sentences)]) if word.startswith(words[-1])), words[-1])
    lengths = range(1, FEWEST_QUOTED_WORDS + 1)
    runs = {tuple(words[start : start + length]) for length in lengths for start in range(len(words))}
    letters = 0
    for sentence in sentences:
        length = min(FEWEST_QUOTED_WORDS, len(sentence))
        starts = (
            start for start in range(len(sentence) - length + 1) if tuple(sentence[start : start + length]) in runs
        )
        letters += sum(len(sentence[place]) for place in {start + step for start in starts for step in range(length)})
    return letters / len(own)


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
