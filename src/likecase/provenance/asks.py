"""Asks each config that a results folder knows which artefacts it needs, by planning it as it reads today."""

from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from likecase.artefacts.configs import known_configs
from likecase.artefacts.driver import load_stages
from likecase.artefacts.record import RESULTS, Record
from likecase.artefacts.run import Run
from likecase.config.root import Config
from likecase.core.errors import UserError


class Ask(NamedTuple):
    experiment: str
    jobs: dict[str, Record]
    """By folder. Those that are not made yet have no `started`."""
    costly_minutes: float


def read_asks(results: Path) -> list[Ask]:
    """One for each experiment, whether its config's `run` names it or not. A renamed results folder has no configs."""
    if results.absolute().name != RESULTS.name:
        return []
    asks = []
    with chdir(results.absolute().parent):
        for config in known_configs():
            for name in config.experiments:
                try:
                    asks.append(Ask(name, _needs(config, name), config.compute.costly_minutes))
                except (UserError, ValueError) as error:
                    # One that is not run may be unfinished, as a preset's is until it is given its data.
                    if name in config.chosen:
                        raise UserError(f"Cannot tell what `{name}` needs, so nothing is removed. {error}") from error
    return asks


def _needs(config: Config, experiment: str) -> dict[str, Record]:
    """Its jobs and pins, and for a pending job the artefacts of that recipe, which may yet stand or be kept."""
    run = Run(load_stages(), Config.model_validate(config.model_dump() | {"run": [experiment]}), real=False)
    planned = run.planner.plan.jobs.items()
    jobs = {folder: job for folder, job in planned if job.rule not in ("publish_results", "render_index")}
    recipes = {job.recipe for folder, job in jobs.items() if folder in run.planner.pending}
    pins = {parent.folder for job in jobs.values() for parent in job.parents.values() if parent.pinned}
    return jobs | {folder: old for folder, old in run.records.items() if old.recipe in recipes or folder in pins}
