"""The phrases of `phrases.yaml`, compiled."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import yaml

_DATA = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b")


class Matcher:
    """Finds the phrases of several kinds in one pass over lower-case text, without overlaps."""

    def __init__(self, kinds: Mapping[str, Iterable[str]]) -> None:
        self.kinds = list(kinds)
        # An empty group after each kind names it without slowing the alternatives that fail.
        self.pattern = re.compile(r"\b(?=\w)(?:" + "|".join(rf"(?:{'|'.join(p)})\b()" for p in kinds.values()) + ")")

    def find(self, text: str) -> Iterator[tuple[str, int, int]]:
        for match in self.pattern.finditer(text):
            yield self.kinds[(match.lastindex or 1) - 1], match.start(), match.end()


IGNORED = ""
FINDINGS = Matcher({IGNORED: _DATA["ignore"]} | {name: entry["phrases"] for name, entry in _DATA["findings"].items()})
OBSERVATION_OF: dict[str, str] = {
    name: entry["observation"] for name, entry in _DATA["findings"].items() if "observation" in entry
}
COVERS: dict[str, tuple[str, ...]] = {name: tuple(entry.get("covers", ())) for name, entry in _DATA["findings"].items()}
SHOWN_BY: dict[str, list[str]] = {name: entry.get("shown_by", []) for name, entry in _DATA["findings"].items()}
NORMAL = frozenset(name for name, entry in _DATA["findings"].items() if entry.get("normal"))
STRUCTURES = Matcher({str(number): entry["names"] for number, entry in enumerate(_DATA["structures"])})
STRUCTURE_FINDINGS: dict[str, tuple[str, tuple[str, ...]]] = {
    str(number): (entry["finding"], tuple(entry.get("covers", ()))) for number, entry in enumerate(_DATA["structures"])
}
STATES = Matcher(_DATA["states"])
CUES = Matcher(_DATA["cues"])
ANSWERS = Matcher(_DATA["answers"])
SIDES = Matcher(_DATA["sides"])
UNCHANGED = any_of(_DATA["unchanged"])
VERB = any_of(_DATA["verbs"])
QUALIFIED = any_of([*_DATA["qualifiers"], *_DATA["verbs"]])
CLAUSE_START = re.compile(
    rf";|{any_of(_DATA['clause_starts']).pattern}"
    rf"|(?:,|(?<!normal )\band) (?={any_of(_DATA['new_statements']).pattern}(?![^;]{{0,120}}\bn?or\b))"
)
