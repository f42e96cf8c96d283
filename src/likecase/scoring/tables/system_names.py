"""What a system's name says: BASELINE or GENERATOR/REGIME/STRATEGY, then @ENCODER if several are compared.

A control's name is its system's, with +shuffled or +blank.
"""

from typing import NamedTuple, get_args

from likecase.config.experiment import Control


class System(NamedTuple):
    model: str
    regime: str
    method: str
    encoder: str


def controlled_by(name: str) -> str:
    """The system that a row is a control of, or nothing."""
    system, _, control = name.rpartition("+")
    return system if control in get_args(Control) else ""


def parse_system(name: str) -> System:
    stem, _, encoder = (controlled_by(name) or name).partition("@")
    parts = stem.rsplit("/", 2)
    return System(parts[0], parts[1], parts[2], encoder) if len(parts) == 3 else System("", "", stem, encoder)
