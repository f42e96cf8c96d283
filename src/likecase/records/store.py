"""Where drafts are stored: one system's in an artefact, and a whole experiment's together."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from likecase.core.files import read_json, write_json
from likecase.records import Draft, read_drafts, write_drafts

DRAFTS = "drafts.jsonl"
ORDER = "systems.json"
LEAKS = "leaks.json"


class Leaks(NamedTuple):
    """What the leak check found for one system, in numbers of scored cases. It refuses a leak that nobody asked for."""

    fitted_on: int
    """Those whose people's reports the system, or its confidence, was trained or tuned on."""
    retrieved: int
    """Those that were given a case of their own person."""
    imported: bool
    """Whether it rests on a model of the user's, whose training cases are unknown."""


def drafts_of(folder: Path, case_ids: Iterable[str]) -> list[Draft]:
    drafts = {draft.case_id: draft for draft in read_drafts(folder / DRAFTS)}
    return [drafts[case_id] for case_id in case_ids]


def write_systems(folder: Path, systems: Sequence[list[Draft]]) -> None:
    names = [f"{drafts[0].protocol}/{drafts[0].system}.jsonl" for drafts in systems]
    for name, drafts in zip(names, systems, strict=True):
        write_drafts(folder / name, drafts)
    write_json(folder / ORDER, names)


def read_systems(folder: Path) -> list[list[Draft]]:
    """Each system's drafts under each protocol, in the order of the experiment's tables."""
    return [read_drafts(folder / name) for name in read_json(folder / ORDER)]
