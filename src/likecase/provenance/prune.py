"""Finds what may be deleted: only what nothing asks for, and what is costly only if it is named."""

from collections.abc import Collection, Iterator
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from likecase.artefacts.configs import known_configs
from likecase.artefacts.driver import load_stages
from likecase.artefacts.frozen import Plan
from likecase.artefacts.publish import experiment_of, from_replaced_cases
from likecase.artefacts.record import RESULTS, Record, all_records, artefact_folders, files_in, lineage
from likecase.artefacts.run import Run
from likecase.config.root import Compute, Config
from likecase.core.errors import UserError

# The rules whose artefacts are named after their experiment.
OF_AN_EXPERIMENT = ("collect_systems", "score_systems", "render_page")


@dataclass
class Pruning:
    folders: list[str]
    """To delete, relative to the results folder, children before their parents."""
    withdrawn: list[Record]
    costly: list[Record]
    """Superseded too, but kept because they were not named."""


def plan_pruning(results: Path, experiment: str | None = None, named: Collection[str] = ()) -> Pruning:
    """With `experiment` or `named`, those and what only they use. Otherwise what later results have replaced."""
    records, asks = all_records(results), list(_asks(results))
    own = {folder for name, jobs, _ in asks if name == experiment for folder in jobs}
    own |= {f for f, r in records.items() if r.rule in OF_AN_EXPERIMENT and r.name == experiment}
    published = [record for record in records.values() if record.published]
    withdrawn = [record for record in published if experiment and experiment_of(record) == experiment]
    own = lineage(records, [*own, *(record.folder for record in withdrawn)]) & records.keys()
    if experiment and not own:
        raise UserError(f"{results} holds nothing of an experiment `{experiment}`.")

    wanted = {folder: job for name, jobs, _ in asks if name != experiment for folder, job in jobs.items()}
    shown = [record.folder for record in published if experiment_of(record) not in ("", experiment)]
    used = lineage(records, [*wanted, *shown])
    # The front page and a cohort's copy go with what they show.
    shared = (record for record in published if not experiment_of(record))
    withdrawn += [r for r in shared if any(p in own - used for p in lineage(records, [r.folder]))]
    last = {} if experiment or named else _last_plan(results).jobs
    roots = [*wanted, *(record.folder for record in published if record not in withdrawn), *last]
    asked = lineage(records, [*roots, *(parent.folder for job in last.values() for parent in job.parents.values())])
    for folder in named:
        if folder not in records or folder in asked:
            why = "a config or a published result still needs it" if folder in records else "it is no artefact"
            raise UserError(f"Cannot remove {results / folder}: {why}.")

    current = [records[folder] for folder in asked if folder in records]
    if experiment or named:
        chosen = own | set(named)
        unwanted = {folder for folder in records if chosen.intersection(lineage(records, [folder])) - asked}
    else:
        chosen, made = set(), [job for job in wanted.values() if job.started]
        unwanted = from_replaced_cases(records, made) | {
            f for f, r in records.items() if _is_replaced(f, r.started, current)
        }
    limit = 60 * min((minutes for *_, minutes in asks), default=Compute().costly_minutes)
    costly = [records[f] for f in sorted(unwanted - asked - chosen) if _is_costly(records[f], limit)]
    kept = lineage(records, [*asked, *(records.keys() - unwanted), *(record.folder for record in costly)])
    if held := kept.intersection(named):
        raise UserError(f"Cannot remove {results / min(held)}: costly artefacts were made from it. Name them too.")
    gone = records.keys() - kept - {record.folder for record in withdrawn}
    ordered = sorted(gone, key=lambda folder: (-len(lineage(records, [folder])), folder))
    caches = {job.context.get("cache") for job in (*wanted.values(), *(records[f] for f in kept if f in records))}
    dropped = {records[folder].context.get("cache") for folder in gone} - caches
    scratch = (folder for folder in artefact_folders(results / "scratch") if folder not in asked)
    abandoned = [
        f"scratch/{f}"
        for f in scratch
        if not experiment and not named and _is_replaced(f, _touched(results / "scratch" / f), current)
    ]
    return Pruning(
        [*ordered, *sorted(c for c in dropped if c and (results / c).exists()), *abandoned], withdrawn, costly
    )


def size_of(folder: Path) -> int:
    return sum((folder / name).stat().st_size for name in files_in(folder))


def _asks(results: Path) -> Iterator[tuple[str, dict[str, Record], float]]:
    """For each experiment of each known config, run or not: its name, what it needs, and `costly_minutes`."""
    if results.absolute().name != RESULTS.name:
        return
    stages, asks = load_stages(), []
    with chdir(results.absolute().parent):
        for config in known_configs():
            for name in config.experiments:
                try:
                    alone = Config.model_validate(config.model_dump() | {"run": [name]})
                    run = Run(stages, alone, real=False)
                except (UserError, ValueError) as error:
                    if name in config.chosen:
                        raise UserError(f"Cannot tell what `{name}` needs, so nothing is removed. {error}") from error
                    continue
                jobs = {
                    f: job
                    for f, job in run.planner.plan.jobs.items()
                    if "to" not in job.settings and job.rule != "render_index"
                }
                recipes = {job.recipe for folder, job in jobs.items() if folder in run.planner.pending}
                pins = {parent.folder for job in jobs.values() for parent in job.parents.values() if parent.pinned}
                jobs |= {f: old for f, old in run.records.items() if old.recipe in recipes or f in pins}
                asks.append((name, jobs, config.compute.costly_minutes))
    yield from asks


def _is_costly(record: Record, seconds: float) -> bool:
    """A trained generator always is: its record may not show the time that it took before a resume."""
    return record.seconds * record.context.get("shards", 1) > seconds or "trained_on.parquet" in record.files


def _is_replaced(folder: str, made: str, current: list[Record]) -> bool:
    name = folder.rpartition("-")[0]
    return any(other.folder.rpartition("-")[0] == name and other.started > made for other in current)


def _touched(folder: Path) -> str:
    return datetime.fromtimestamp(folder.stat().st_mtime, UTC).isoformat(timespec="microseconds")


def _last_plan(results: Path) -> Plan:
    plans = sorted(results.glob("runs/*/plan.json"), key=lambda path: path.stat().st_mtime_ns)
    return Plan.model_validate_json(plans[-1].read_bytes()) if plans else Plan()
