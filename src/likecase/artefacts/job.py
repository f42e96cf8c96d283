"""What a script sees of its job."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from runpy import run_path
from typing import Any

from pydantic import TypeAdapter

from likecase.artefacts.models import fetched_models, values_of, with_models
from likecase.artefacts.record import RESULTS, Record, require_record
from likecase.core.hashing import digest
from likecase.core.home import HOME


@cache
def script(rule: str) -> dict[str, Any]:
    return run_path(str(HOME / "workflow/scripts" / f"{rule}.py"))


@dataclass(eq=False)
class Job:
    record: Record
    out: Path
    """An empty folder, which becomes the artefact if the script returns."""
    threads: int = 1
    results: Path = RESULTS
    notes: dict[str, Any] = field(default_factory=dict)
    """Goes into the provenance record."""
    published: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.context = self.record.context
        self.once: Callable[..., Any] = cache(lambda load, *arguments: load(*arguments))
        """Calls a loader once for each set of arguments."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return with_models(self.results, self.record.settings, self.record.parents)

    def setting(self, key: str, kind: Any) -> Any:
        return TypeAdapter(kind).validate_python(self.settings[key])

    def parent(self, role: str) -> Path:
        """The folder that holds the rule's input of this name."""
        return self.results / self.record.parents[role].folder

    def parent_if_any(self, role: str) -> Path | None:
        return self.parent(role) if role in self.record.parents else None

    def parents(self, name: str) -> dict[str, Path]:
        """The folders of an input that has several parents, by their keys."""
        roles = (role for role in self.record.parents if role.startswith(f"{name}:"))
        return {role.removeprefix(f"{name}:"): self.parent(role) for role in roles}

    def cases(self, role: str = "cohort") -> Any:
        """The part of a cohort that the rule asked for, as a frame."""
        from likecase.cohort.parts import select_part
        from likecase.cohort.store import read_cases

        return select_part(read_cases(self.parent(role)), self.record.parents[role].part or "all")

    def values(self, role: str, read: Callable[..., Any], queries: Any, *arguments: Any) -> Any:
        """What an input holds for these cases, or None without that input. `likecase draft` computes it instead."""
        folder = self.parent_if_any(role)
        return folder and read(folder, queries["case_id"].tolist(), *arguments)

    @property
    def scratch(self) -> Path:
        """Outlives a killed job, and belongs to this fingerprint alone."""
        folder = self.results / "scratch" / self.record.folder
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def shard(self) -> slice:
        return slice(self.context["shard"], None, self.context["shards"])

    @cached_property
    def precision(self) -> str:
        """What the job's models compute in on this machine."""
        if not self.record.precision:
            return ""
        from likecase.encoders.base import precision_used

        return "+".join(sorted(set(map(precision_used, values_of("precision", self.record.settings)))))

    @property
    def cache(self) -> Path:
        """The folder of this job's frozen tower features.

        The plan cannot know the precision, nor what a model that is fetched or trained again turns out to be.
        """
        from likecase.models.devices import best_device

        models = {role: record.notes for role, record in fetched_models(self.results, self.record.parents).items()}
        trained = self.record.parents.get("trained")
        content = trained and require_record(self.results, trained.folder).content
        return (
            self.results
            / str(self.context["cache"])
            / digest([models, content, self.precision, best_device().type])[:12]
        )
