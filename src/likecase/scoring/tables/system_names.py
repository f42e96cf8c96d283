"""What a system's name says: BASELINE or GENERATOR/REGIME/STRATEGY, then @ENCODER if several are compared."""

from typing import NamedTuple


class System(NamedTuple):
    model: str
    regime: str
    method: str
    encoder: str


def parse_system(name: str) -> System:
    stem, _, encoder = name.partition("@")
    parts = stem.rsplit("/", 2)
    return System(parts[0], parts[1], parts[2], encoder) if len(parts) == 3 else System("", "", stem, encoder)
