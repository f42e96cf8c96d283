"""What a script sees of its job."""

import copy
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from likecase.files import read_json
from likecase.jobs.spec import FOLDERS, RESULTS, Spec
from likecase.provenance.record import Parent
from likecase.weights import locate_fetched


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
        """The folder of this job's frozen tower features."""
        return RESULTS / str(self.context["cache"])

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


def with_models(results: Path, planned: dict[str, Any], parents: dict[str, Parent]) -> dict[str, Any]:
    """The planned settings, with each model's place on this machine filled in."""
    settings = copy.deepcopy(planned)
    for role, parent in parents.items():
        if parent.folder.startswith(FOLDERS["fetch_model"]):
            *path, last = role.split(".")
            fetched = read_json(results / parent.folder / "model.json")
            reduce(getitem, path, settings)[last] = {"source": str(locate_fetched(fetched))}
    return settings
