"""Hands a script its settings and inputs. This shapes results, so it is part of every stage's code."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from likecase.engine.artefacts.models import with_models
from likecase.engine.artefacts.record import Record


class Inputs:
    record: Record
    results: Path

    @cached_property
    def settings(self) -> dict[str, Any]:
        return with_models(self.results, self.record.settings, self.record.parents)

    def setting(self, key: str, kind: Any) -> Any:
        """A setting as its type. One that the recipe leaves out is all defaults."""
        return TypeAdapter(kind).validate_python(self.settings.get(key, {}))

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
        """The part of a cohort that the rule asked for, as a frame, with all that the leak rule knows a person by.

        That is added here, since a script's sample of the rows would lack its patients' other ids and images.
        """
        from likecase.cohort.store import with_signatures

        return with_signatures(self._part(role), self.parent(role))

    def texts(self) -> list[str]:
        """The reports alone, of the part that the rule asked for."""
        return list(self._part("cohort")["text"])

    def _part(self, role: str) -> Any:
        from likecase.cohort.parts import select_part
        from likecase.cohort.store import read_cases

        return select_part(read_cases(self.parent(role)), self.record.parents[role].part or "all")

    def fields(self, queries: Any) -> list[dict[str, str]]:
        """What the input `field` holds for these cases, under any that a user gave with a new image."""
        from likecase.cohort.fields import read_field

        stored = {name: read_field(folder, name) for name, folder in self.parents("field").items()}
        given = queries.get("fields", [{}] * len(queries))
        return [
            {name: own.get(name, values.get(case_id, "")) for name, values in stored.items()}
            for case_id, own in zip(queries["case_id"], given, strict=True)
        ]

    def values(self, role: str, read: Callable[..., Any], queries: Any, *arguments: Any) -> Any:
        """What an input holds for these cases, or None without that input. `likecase draft` computes it instead."""
        folder = self.parent_if_any(role)
        return folder and read(folder, queries["case_id"].tolist(), *arguments)

    @property
    def shard(self) -> slice:
        return slice(self.record.context["shard"], None, self.record.context["shards"])
