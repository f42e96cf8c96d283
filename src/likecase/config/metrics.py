"""The entries of the `metrics` catalogue, a user's and ours, and the one lookup of both."""

from collections.abc import Iterable, Mapping
from functools import cache
from math import inf
from typing import Annotated, Literal, Self

import yaml
from pydantic import AfterValidator, model_validator

from likecase.config.base import Name, Weights
from likecase.config.plugins import Function
from likecase.core.errors import UserError
from likecase.core.home import PACKAGE

SHARES = tuple(
    f"{what}-share" for what in ("unsupported", "unseen-prior", "distinct", "empty", "missing", "cut-off", "leaked")
)
Need = Literal["chest", "english", "java"]


def is_built_in(name: str) -> bool:
    """Whether the name is that of one of our metrics, or of a row that we give."""
    return name in SHARES or any(name in (key, *entry.rows) for key, entry in built_in_metrics().items())


def _is_free(name: str) -> str:
    if is_built_in(name.lower()):
        raise ValueError(f"`{name}` is the name of a built-in metric. Give yours another.")
    return name


MetricName = Annotated[Name, AfterValidator(_is_free)]


class Metric(Function):
    """A metric: the mean of what `function(texts, references)` gives for each case."""

    rows: list[MetricName] = []
    """The names of its scores, if the function returns a dict with a list for each."""
    lower_is_better: bool = False
    """Whether a lower score wins."""
    range: tuple[float | None, float | None] = (None, None)
    """A case's least and most score; null is unbounded."""
    model: Weights | None = None
    """A model to fetch. The function gets its local path in the keyword `model`."""
    requirements: str | None = None
    """A requirements file. The function then runs in an environment of its own."""
    gpu: bool = False
    """Whether its jobs ask for a GPU."""

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.range
        return -inf if low is None else low, inf if high is None else high

    @model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.limits[0] >= self.limits[1]:
            raise ValueError("write `range` as [least, most], also where lower is better.")
        return self


class BuiltInMetric(Metric):
    """One of ours. Its `requirements` lie beside the Snakefile."""

    rows: list[Name] = []
    options: list[str] = []
    """The experiment's keys that the function takes, each under the last part of its path."""
    parts: list[str] = []
    """Earlier entries, which are scored with it. Its function gets their numbers, [cases, k] each, and no texts."""
    pairwise: bool = True
    """Whether a case's numbers depend on its own two texts alone, so that each distinct pair is scored once."""
    summary: str = ""
    """A function that turns `Scored` cases into statistics, for a metric that is no mean of each case's score.

    The metric's function then returns a row of numbers for each case, of any one length.
    """
    labels: bool = False
    """Whether each such row holds the 14 labels of the text and then those of the reference."""
    empty: float | None = None
    """The score of an empty draft, if it is not the bad end of the range."""
    needs: list[Need] = []
    """What it needs of the references, or of the machine."""
    model_name: str = ""
    """The experiment's key or property by which tables name its model."""
    titles: dict[str, str] = {}
    """The rows that tables show. The CSV file holds all."""
    spelt_out: dict[str, str] = {}
    """Longer titles, for plots."""
    headline: str = ""
    """The row to show where there is no room for all; by default the first."""
    spare: str = ""
    """A second row to show if there is room."""
    descriptive: list[str] = []
    """The rows that describe a system and do not rank it."""
    place: int = 100
    """Orders the columns of tables, which follow the papers'."""
    note: str = ""
    """Stands under a table, with the model's name in place of `{}`."""


@cache
def built_in_metrics() -> dict[str, BuiltInMetric]:
    entries = yaml.safe_load((PACKAGE / "config/catalogue/metrics.yaml").read_bytes())
    return {name: BuiltInMetric(**{"rows": [name]} | entry) for name, entry in entries.items()}


def parts_of(entry: Metric | None) -> list[str]:
    return entry.parts if isinstance(entry, BuiltInMetric) else []


def with_parts(names: Iterable[str]) -> list[str]:
    """Returns the names of these metrics, each after those that it is derived from."""
    return [found for name in names for found in (*with_parts(parts_of(built_in_metrics().get(name))), name)]


def find_metrics(names: Iterable[str], own: Mapping[str, Metric]) -> dict[str, Metric]:
    """Returns the named entries and their parts: ours in the order of the catalogue, and then the user's."""
    ours, asked = built_in_metrics(), with_parts(names)
    if unknown := [name for name in asked if name not in ours and name not in own]:
        raise UserError(f"There is no metric `{unknown[0]}`. The metrics are {', '.join([*ours, *own])}.")
    found: dict[str, Metric] = {name: entry for name, entry in ours.items() if name in asked}
    found |= {name: own[name] for name in asked if name not in ours}
    rows = [row for name, entry in found.items() for row in entry.rows or [name]]
    if repeated := [row for row in rows if rows.count(row) > 1]:
        raise UserError(f"Two of the metrics have a row called `{repeated[0]}`. Give one of them another name.")
    return found


def needs_of(metrics: Mapping[str, Metric]) -> dict[str, list[str]]:
    """Returns, for each thing that any of these metrics needs, the names of those that need it."""
    needs: dict[str, list[str]] = {}
    for name, entry in metrics.items():
        for need in entry.needs if isinstance(entry, BuiltInMetric) else ():
            needs.setdefault(need, []).append(name)
    return needs
