"""Finds what a user names among what the results hold."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from likecase.core.errors import UserError
from likecase.core.wording import first_few
from likecase.engine.artefacts.history import Entry
from likecase.engine.artefacts.record import Record
from likecase.engine.artefacts.upgrade import histories

NAMES_LISTED = 20


def history_of(experiment: str, results: Path, records: Mapping[str, Record]) -> list[Entry]:
    known = {name: entries for name, entries in histories(results, records).items() if entries}
    return known[choose("experiment", experiment, known)]


def choose(what: str, name: str, known: Iterable[str]) -> str:
    """Returns `name` if it is known, and otherwise refuses it with a list of the others."""
    if name not in (names := list(dict.fromkeys(known))):
        raise UserError(f"There is no {what} `{name}` in these results. There are: {listed(names)}.")
    return name


def listed(names: list[str]) -> str:
    """Joins names for a message, with semicolons where they hold commas, as those of points do."""
    return first_few(names, NAMES_LISTED, "; " if any("," in name for name in names) else ", ") or "none"


def choose_entry(entries: list[Entry], number: int) -> Entry:
    by_number = {str(entry.number): entry for entry in entries}
    return by_number[choose("entry", str(number), reversed(by_number))]
