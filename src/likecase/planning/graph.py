"""The growing graph of jobs, and their fingerprints."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from likecase.artefacts.models import hash_tree
from likecase.artefacts.record import Parent
from likecase.artefacts.spec import FOLDERS, RESULTS, Plan, Spec, artefact_folders
from likecase.config.base import Weights
from likecase.core.hashing import digest
from likecase.models.weights import model_files
from likecase.planning.code import Code

FINGERPRINT_LENGTH = 12
Parents = Mapping[str, Parent | None]


class Graph:
    def __init__(self, code: Code, plan: Plan) -> None:
        self.code, self.plan = code, plan
        # Renaming a data set or model in the config must not orphan what was made under the old name.
        self._folders = {_without_name(folder): folder for folder in artefact_folders(RESULTS)}
        self._fetch = cache(self._plan_fetch)

    def add(
        self,
        rule: str,
        name: str,
        settings: Mapping[str, Any] | None = None,
        parents: Parents | None = None,
        *,
        also: Iterable[str] = (),
        context: Mapping[str, Any] | None = None,
        suffix: str = "",
    ) -> Parent:
        """Plans a job. Each model in `settings` becomes a parent; `also` names code that is imported by name."""
        plain, links = self.split(settings or {})
        links |= {role: parent for role, parent in (parents or {}).items() if parent}
        code = self.code.hashes(rule, also)
        # Shards of one job share a key, so their number does not show in their gatherer's fingerprint.
        keys = {"shard" if role.startswith("shard:") else role: parent.key for role, parent in links.items()}
        fingerprint = digest([rule, plain, code, keys])[:FINGERPRINT_LENGTH]
        folder = f"{FOLDERS[rule]}/{name}-{fingerprint}{suffix}"
        folder = self._folders.setdefault(_without_name(folder), folder)
        if folder not in self.plan.jobs:
            self.plan.jobs[folder] = Spec(
                rule=rule,
                name=name,
                folder=folder,
                fingerprint=fingerprint,
                settings=plain,
                code=code,
                parents=links,
                context=dict(context or {}),
            )
        return Parent(folder=folder, key=fingerprint)

    def add_sharded(
        self,
        rules: tuple[str, str],
        shards: int,
        name: str,
        *details: Any,
        also: Sequence[str],
        context: dict[str, Any],
    ) -> Parent:
        """Plans `shards` jobs of the first rule, and one of the second that joins them."""
        parts = {
            f"shard:{index}": self.add(
                rules[0],
                name,
                *details,
                also=also,
                context=context | {"shard": index, "shards": shards},
                suffix=f".{index + 1}of{shards}",
            )
            for index in range(shards)
        }
        return self.add(rules[1], name, parents=parts)

    def feature_cache(self, name: str, tower: Mapping[str, Any], modules: Iterable[str]) -> str:
        """The folder for one frozen tower's features, relative to the results folder."""
        plain, links = self.split(tower)
        identity = digest([plain, self.code.hashes(None, modules), {role: link.key for role, link in links.items()}])
        folder = f"cache/features/{name}-{identity[:FINGERPRINT_LENGTH]}"
        existing = sorted(RESULTS.glob(f"cache/features/*-{identity[:FINGERPRINT_LENGTH]}"))
        return existing[0].relative_to(RESULTS).as_posix() if existing else folder

    def split(self, settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Parent]]:
        """The settings as plain values, and by dotted key the job that fetches each model in them."""
        links: dict[str, Parent] = {}

        def plain(value: Any, role: str) -> Any:
            if isinstance(value, Weights):
                links[role] = self._fetch(value.model_dump_json())
                return None
            if isinstance(value, BaseModel):
                value = {type(value).model_fields[key].alias or key: inner for key, inner in value}
            if isinstance(value, Mapping):
                return {key: plain(inner, f"{role}.{key}".lstrip(".")) for key, inner in value.items()}
            return [plain(inner, role) for inner in value] if isinstance(value, list | tuple) else value

        return plain(settings, ""), links

    def _plan_fetch(self, described: str) -> Parent:
        weights = Weights.model_validate_json(described)
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in Path(weights.source).name).strip("-")[:48]
        settings, context = weights.model_dump(exclude={"advice"}), {"advice": weights.advice}
        if not weights.is_local:
            return self.add("fetch_model", name or "model", settings, context=context)
        # What depends on a local model depends on its content, not on where it lies.
        path = Path(weights.source).expanduser().absolute()
        hashes = hash_tree(RESULTS, path, model_files(path))
        job = self.add("fetch_model", name or "model", {"source": str(path), "hashes": hashes}, context=context)
        return job.model_copy(update={"key": digest(hashes)[:FINGERPRINT_LENGTH]})


def _without_name(folder: str) -> tuple[str, str]:
    return folder.rpartition("/")[0], folder.rpartition("-")[2]
