"""Finds what a user names among what the results hold."""

from collections.abc import Iterable

from likecase.artefacts.history import Entry
from likecase.core.errors import UserError

NAMES_LISTED = 20


def choose(what: str, name: str, known: Iterable[str]) -> str:
    if name not in (names := list(dict.fromkeys(known))):
        raise UserError(f"There is no {what} `{name}` in these results. There are: {listed(names)}.")
    return name


def listed(names: list[str]) -> str:
    """A point's name holds commas."""
    separator = "; " if any("," in name for name in names) else ", "
    return separator.join(names[:NAMES_LISTED] + ["..."] * (len(names) > NAMES_LISTED)) or "none"


def choose_entry(entries: list[Entry], number: int) -> Entry:
    by_number = {str(entry.number): entry for entry in entries}
    return by_number[choose("entry", str(number), reversed(by_number))]
