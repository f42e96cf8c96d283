"""Finds what a user names among what the results hold."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from likecase.core.errors import UserError
from likecase.engine.artefacts.history import Entry, read_history
from likecase.engine.artefacts.record import Record, all_records
from likecase.engine.artefacts.upgrade import upgrade

NAMES_LISTED = 20


def read_records(results: Path) -> dict[str, Record]:
    """Every sound record in today's format, by folder. Those of an earlier release stay on disk as they are."""
    return upgrade(results, all_records(results), write=False)


def history_of(experiment: str, results: Path, records: Mapping[str, Record]) -> list[Entry]:
    histories = {name: entries for name, entries in read_history(results, records).items() if entries}
    return histories[choose("experiment", experiment, histories)]


def choose(what: str, name: str, known: Iterable[str]) -> str:
    """Returns `name` if it is known, and otherwise refuses it with a list of the others."""
    if name not in (names := list(dict.fromkeys(known))):
        raise UserError(f"There is no {what} `{name}` in these results. There are: {listed(names)}.")
    return name


def listed(names: list[str]) -> str:
    """Joins names for a message, with semicolons where they hold commas, as those of points do."""
    separator = "; " if any("," in name for name in names) else ", "
    return separator.join(names[:NAMES_LISTED] + ["..."] * (len(names) > NAMES_LISTED)) or "none"


def choose_entry(entries: list[Entry], number: int) -> Entry:
    by_number = {str(entry.number): entry for entry in entries}
    return by_number[choose("entry", str(number), reversed(by_number))]
