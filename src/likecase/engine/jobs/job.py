"""What a script sees of its job."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from runpy import run_path
from typing import Any

from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.core.home import HOME
from likecase.engine.artefacts.code import values_of
from likecase.engine.artefacts.models import fetched_models
from likecase.engine.artefacts.record import RESULTS, Record, require_record
from likecase.engine.jobs.inputs import Inputs


@cache
def script(rule: str) -> dict[str, Any]:
    """The names that a rule's script defines, such as `main`."""
    return run_path(str(HOME / "workflow/scripts" / f"{rule}.py"))


@dataclass(eq=False)
class Job(Inputs):
    record: Record
    out: Path
    """An empty folder, which becomes the artefact if the script returns."""
    threads: int = 1
    results: Path = RESULTS
    notes: dict[str, Any] = field(default_factory=dict)
    """What the script found out, which goes into the provenance record."""
    published: list[str] = field(default_factory=list)
    input_names: Collection[str] = ()
    """The inputs that its rule declares, where they are known."""

    def __post_init__(self) -> None:
        self.context = self.record.context
        self.once: Callable[..., Any] = cache(lambda load, *arguments: load(*arguments))
        """Calls a loader once for each set of arguments."""

    def parents(self, name: str) -> dict[str, Path]:
        """An input may have no parent, so a misspelt one would otherwise pass for an empty one."""
        if self.input_names and name not in self.input_names:
            raise UserError(f"The rule {self.record.rule} has no input `{name}`: {', '.join(self.input_names)}.")
        return super().parents(name)

    @property
    def scratch(self) -> Path:
        """A folder for work to resume from. It outlives a killed job, and belongs to this fingerprint alone."""
        folder = self.results / "scratch" / self.record.folder
        folder.mkdir(parents=True, exist_ok=True)
        return folder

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
