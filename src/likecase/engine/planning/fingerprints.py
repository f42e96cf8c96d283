"""The part of a job's fingerprint that is not its recipe: its code, its libraries' versions and its precision."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from likecase.core.hashing import digest
from likecase.engine.artefacts.code import Code, starts_of, values_of
from likecase.engine.artefacts.machine import shaping_libraries
from likecase.engine.artefacts.reasons import is_plugin
from likecase.engine.artefacts.record import Parent
from likecase.engine.planning.stages import Stage
from likecase.plugins.imports import imported_libraries


@dataclass
class Toolchain:
    """What a run's jobs will compute with."""

    code: Code
    versions: Callable[[tuple[str, ...]], dict[str, str]]
    """Gives the version of each library in the jobs' environment, which need not be the driver's."""
    has_gpu: bool
    """Whether the jobs find a GPU without asking a cluster for one."""

    def describe(self, stage: Stage, settings: dict[str, Any]) -> dict[str, Any]:
        """The fields of a record that say what a job with these settings computes with."""
        asked = sorted(values_of("precision", settings)) if stage.loads_model else []
        precision = "float32" if asked and not self._on_gpu(stage) else "+".join(asked)
        starts = starts_of(stage.script, settings) if stage.tracks_code else ()
        return self._reached(stage, starts, settings) | {"precision": precision}

    def cache_folder(self, stage: Stage, settings: dict[str, Any], parents: dict[str, Parent]) -> str:
        """Where a tower's features lie, for all jobs that compute them alike."""
        tower, *computing = stage.cache
        keys = {role: parent.key for role, parent in parents.items() if role.startswith((tower, "trained"))}
        code = without_file_names(self._reached(stage, tuple(computing), settings[tower]))
        return f"cache/features/{digest([settings[tower], keys, code])[:12]}"

    def _on_gpu(self, stage: Stage) -> bool:
        return stage.loads_model and (stage.gpus > 0 or self.has_gpu)

    def _reached(self, stage: Stage, starts: tuple[str, ...], settings: Any) -> dict[str, Any]:
        hashed = self.code.hashed(starts, frozenset(values_of("kind", settings)), self._on_gpu(stage))
        libraries = self.versions((*shaping_libraries(hashed.imported), *_libraries_of_plugins(settings)))
        return {"code": hashed.files, "code_digest": hashed.digest if starts else "", "libraries": libraries}


def _libraries_of_plugins(settings: Any) -> Iterator[str]:
    """What users' functions import from our environment. One with `requirements` has those in its recipe instead."""
    if is_plugin(settings):
        yield from imported_libraries(settings["sources"])
    elif isinstance(settings, dict) and not settings.get("requirements"):
        for value in settings.values():
            yield from _libraries_of_plugins(value)


def without_file_names(described: dict[str, Any]) -> dict[str, Any]:
    """The hash of each file only tells the user where a change lies. Moving code must change no fingerprint."""
    return described | {"code": None}
