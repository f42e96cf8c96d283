"""What a script sees of its job."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from likecase.artefacts.models import fetched_models, with_models
from likecase.artefacts.record import require_record
from likecase.artefacts.spec import RESULTS, Spec
from likecase.core.hashing import digest


@dataclass
class Job:
    spec: Spec
    out: Path
    """An empty folder, which becomes the artefact if the script returns."""
    threads: int
    notes: dict[str, Any] = field(default_factory=dict)
    """Goes into the provenance record."""
    published: list[str] = field(default_factory=list)

    @property
    def context(self) -> dict[str, Any]:
        return self.spec.context

    @property
    def scratch(self) -> Path:
        """Outlives a killed job, and belongs to this fingerprint alone."""
        folder = RESULTS / "scratch" / self.spec.folder
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def shard(self) -> slice:
        return slice(self.context["shard"], None, self.context["shards"])

    @property
    def cache(self) -> Path:
        """The folder of this job's frozen tower features.

        A model that is fetched or trained again keeps its fingerprint, so what it turned out to be names a subfolder.
        """
        models = {role: record.notes for role, record in fetched_models(RESULTS, self.spec.parents).items()}
        trained = self.spec.parents.get("trained")
        identity = digest([models, trained and require_record(RESULTS, trained.folder).content])
        return RESULTS / str(self.context["cache"]) / identity[:12]

    @cached_property
    def settings(self) -> dict[str, Any]:
        return with_models(RESULTS, self.spec.settings, self.spec.parents)

    def setting(self, key: str, kind: Any) -> Any:
        return TypeAdapter(kind).validate_python(self.settings[key])

    def parent(self, role: str) -> Path:
        return RESULTS / self.spec.parents[role].folder

    def parent_if_any(self, role: str) -> Path | None:
        return self.parent(role) if role in self.spec.parents else None

    def parents(self, prefix: str) -> dict[str, Path]:
        """The parents whose roles are `PREFIX:NAME`, by name."""
        roles = (role for role in self.spec.parents if role.startswith(f"{prefix}:"))
        return {role.removeprefix(f"{prefix}:"): self.parent(role) for role in roles}
