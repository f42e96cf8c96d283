"""All that decides a metric's numbers for each case, in a form that a recipe can hold."""

from collections.abc import Callable, Mapping
from operator import attrgetter, call
from typing import Any

from pydantic import BaseModel

from likecase.config.base import Weights
from likecase.config.metrics import BuiltInMetric, Metric
from likecase.config.scoring import Scoring, public_name
from likecase.plugins.environment import Requirements
from likecase.plugins.plugin import Plugin


class Scorer(BaseModel):
    """It leaves out how the numbers are reported, so that a new title, range or catalogue entry rescores nothing."""

    plugin: Plugin
    options: dict[str, Any] = {}
    models: dict[str, Weights] = {}
    """The options that are models."""
    requirements: Requirements | None = None
    gpu: bool = False
    rows: list[str] = []
    pairwise: bool = False
    has_summary: bool = False

    @property
    def is_costly(self) -> bool:
        """Whether the workflow scores each system in a job of its own."""
        return self.gpu or self.requirements is not None

    @property
    def has_job(self) -> bool:
        """Whether the workflow runs it apart from the tables."""
        return self.is_costly or bool(self.models)


def scorer_of(entry: Metric, settings: Scoring, once: Callable[..., Any] = call) -> Scorer:
    """`once` calls what reads a file. A run passes one that remembers, so that an edit cannot change its plan."""
    ours = entry if isinstance(entry, BuiltInMetric) else None
    given = {key.rpartition(".")[2]: attrgetter(key)(settings) for key in (ours.options if ours else ())}
    given |= {"model": entry.model} if entry.model else {}
    models = {key: value for key, value in given.items() if isinstance(value, Weights)}
    has_summary = bool(ours and ours.summary)
    return Scorer(
        plugin=once(Plugin.read, entry.function, tuple(entry.reads)),
        options={key: value for key, value in given.items() if key not in models},
        models=models,
        requirements=once(Requirements.read, entry.requirements, bool(ours)) if entry.requirements else None,
        gpu=entry.gpu,
        rows=[] if has_summary else entry.rows,
        pairwise=bool(ours and ours.pairwise),
        has_summary=has_summary,
    )


def table_recipe(entries: Mapping[str, Metric], scorers: Mapping[str, Scorer]) -> dict[str, Any]:
    """Returns what the job of the tables needs of its metrics. It names each summary so that its code is hashed."""
    own, summaries = {}, {}
    for name, entry in entries.items():
        if not isinstance(entry, BuiltInMetric):
            own[name] = entry.model_dump(mode="json", include={"function", "rows", "lower_is_better", "range"})
            own[name] |= {"model": public_name(entry.model)} if entry.model else {}
        elif entry.summary:
            summaries[name] = {"function": entry.summary}
    return {"own": own, "summaries": summaries, "scorers": {n: one for n, one in scorers.items() if not one.has_job}}
