"""Asks each config that a results folder knows which artefacts it needs, by planning it as it reads today."""

from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from likecase.config.root import Config
from likecase.core.errors import UserError
from likecase.engine.artefacts.record import RESULTS, Record, read_record
from likecase.engine.planning.configs import known_configs
from likecase.engine.planning.run import Run
from likecase.engine.planning.sources import Sources
from likecase.engine.snakemake.rules import load_stages


class Ask(NamedTuple):
    experiment: str
    jobs: dict[str, Record]
    """By folder. Those that are not made yet have no `started`."""
    costly_minutes: float


def read_asks(results: Path, *, all_of_them: bool) -> list[Ask]:
    """One for each experiment, whether its config's `run` names it or not. Costly work may go only if all are known."""
    project = Path() if results.resolve() == RESULTS.resolve() else results.absolute().parent
    if (project / RESULTS).resolve() != results.resolve():
        if all_of_them:
            raise UserError(
                f"Cannot tell which configs use {results}. Run this in the folder that holds its `results`."
            )
        return []
    asks = []
    with chdir(project):
        for config in known_configs(all_of_them=all_of_them):
            sources = Sources()
            for name, experiment in config.experiments.items():
                try:
                    jobs = _needs(config, name, sources)
                except (UserError, ValueError) as error:
                    if name in config.chosen:
                        raise UserError(f"Cannot tell what `{name}` needs, so nothing is removed. {error}") from error
                    # One that is not run may be unfinished, as a preset's is until it has its data. Its pins hold.
                    pins = (read_record(Path(pin)) for pin in experiment.pinned.values())
                    jobs = {record.folder: record for record in pins if record}
                asks.append(Ask(name, jobs, config.compute.costly_minutes))
    return asks


def _needs(config: Config, experiment: str, sources: Sources) -> dict[str, Record]:
    """Its jobs and pins, and for a pending job the artefacts of that recipe, which may yet be reused or kept."""
    alone = Config.model_validate(config.model_dump() | {"run": [experiment]})
    run = Run(load_stages(), alone, sources)
    planned = run.planner.plan.jobs.items()
    jobs = {folder: job for folder, job in planned if job.rule not in ("publish_results", "render_index")}
    recipes = {job.recipe for folder, job in jobs.items() if folder in run.planner.pending}
    pins = {parent.folder for job in jobs.values() for parent in job.parents.values() if parent.pinned}
    return jobs | {folder: old for folder, old in run.records.items() if old.recipe in recipes or folder in pins}
