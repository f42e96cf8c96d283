"""The plan as a run freezes it for its jobs."""

import os
from pathlib import Path

from pydantic import BaseModel

from likecase.engine.artefacts.record import Record

RUN_VARIABLE, CODE_VARIABLE = "LIKECASE_RUN", "LIKECASE_CODE"


class Plan(BaseModel):
    """All that a job, or Snakemake on a compute node, knows of the run."""

    jobs: dict[str, Record] = {}
    """By folder, parents before children."""
    outputs: dict[str, dict[str, str]] = {}
    """Each job's declared files, by name."""
    inputs: dict[str, dict[str, list[str]]] = {}
    """The files behind each named input of a job or a target."""
    forced: set[str] = set()
    """The jobs that must run even if their artefact looks up to date."""
    started: str = ""
    shared: bool = False
    """Whether the owner's group may read what the jobs write."""

    def output(self, folder: str, name: str = "") -> str:
        """A job's named output, or else its first."""
        return self.outputs[folder][name or next(iter(self.outputs[folder]))]

    def folder_of_output(self) -> dict[str, str]:
        return {path: folder for folder, outputs in self.outputs.items() for path in outputs.values()}


def frozen_plan() -> Plan:
    return Plan.model_validate_json(Path(os.environ[RUN_VARIABLE], "plan.json").read_bytes())
