"""The points of a sweep: every combination of the values that an experiment lists for some of its keys."""

import json
import math
import re
from collections.abc import Iterator
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from likecase.config.base import Raw, merge, nested

MOST_POINTS = 500
Cell = str | int | float


def is_seed(key: str) -> bool:
    """Whether a swept key's values are repeats of one experiment, and not settings to compare."""
    return key.endswith("seed")


class Point(NamedTuple):
    name: str
    """Such as `retrieval.k=3,split_seed=0`. It is a folder's name, so a long or odd value stands as its place."""
    cells: dict[str, Cell]
    """Each key's value as tables show it."""
    changes: Raw

    @property
    def split_cells(self) -> dict[str, Cell]:
        """Those of the seeds, and of the keys that decide which cases are scored."""
        return {key: cell for key, cell in self.cells.items() if is_seed(key) or key in ("dataset", "queries")}


def list_points(sweep: dict[str, list[Any]]) -> Iterator[Point]:
    for key, values in sweep.items():
        if key.partition(".")[0] == "sweep" or any(other.startswith(f"{key}.") for other in sweep):
            raise ValueError(f"`{key}` cannot be swept: it holds another swept key")
        if len({_word(value, place) for place, value in enumerate(values)}) != len(values) or not values:
            raise ValueError(f"`{key}` needs a list of different values")
    if (count := math.prod(map(len, sweep.values()))) > MOST_POINTS:
        raise ValueError(f"its {count:,} combinations are over the limit of {MOST_POINTS}")
    for places in product(*(range(len(values)) for values in sweep.values())):
        chosen = [(key, sweep[key][place], place) for key, place in zip(sweep, places, strict=True)]
        yield Point(
            ",".join(f"{key}={_word(value, place)}" for key, value, place in chosen),
            {key: _cell(value) for key, value, _ in chosen},
            reduce(merge, (nested(key, value) for key, value, _ in chosen)),
        )


def _cell(value: Any) -> Cell:
    return value if type(value) in (str, int, float) else json.dumps(value, ensure_ascii=False)


def _word(value: Any, place: int) -> str:
    word = str(_cell(value))
    return word if re.fullmatch(r"[A-Za-z0-9._-]{1,32}", word) else f"({place + 1})"
