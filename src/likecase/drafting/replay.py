"""Applies a finished job to new images, through the `apply` of its own script and of its parents' scripts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from likecase.engine.artefacts.record import ancestry, require_record
from likecase.engine.artefacts.upgrade import upgrade
from likecase.engine.jobs.job import Job, script


@dataclass(eq=False)
class Replay(Job):
    """A job whose `out` is its finished artefact. Each model and index is loaded once, on first use."""

    opened: dict[str, "Replay"] = field(default_factory=dict)
    """The jobs that one drafter has opened, by folder. They all share this dict."""

    @classmethod
    def at(cls, results: Path, folder: str, opened: dict[str, "Replay"]) -> "Replay":
        if folder not in opened:
            require_record(results, folder)
            # The scripts read settings as the rules word them now, also where the folder has not been upgraded.
            behind = upgrade(results, {record.folder: record for record in ancestry(results, folder)}, write=False)
            for name, record in behind.items():
                opened.setdefault(name, cls(record, results / name, results=results, opened=opened))
        return opened[folder]

    def open(self, folder: str) -> "Replay":
        return self.at(self.results, folder, self.opened)

    def made_by(self, role: str) -> "Replay":
        """The job behind one of this job's inputs."""
        return self.open(self.record.parents[role].folder)

    def apply(self, queries: pd.DataFrame, *arguments: Any) -> Any:
        return script(self.record.rule)["apply"](self, queries, *arguments)

    def values(self, role: str, read: Callable[..., Any], queries: pd.DataFrame, *arguments: Any) -> Any:
        """Computes an input for new images, where a job of the workflow would `read` it."""
        return self.made_by(role).apply(queries, *arguments) if role in self.record.parents else None
