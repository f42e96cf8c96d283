"""Finds what may be deleted: only what nothing asks for, and what is costly only if it is named."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from likecase.config.root import Compute
from likecase.core.errors import UserError
from likecase.engine.artefacts.history import HISTORY
from likecase.engine.artefacts.publish import experiment_of, from_replaced_cases
from likecase.engine.artefacts.record import Record, artefact_folders, files_in, lineage
from likecase.engine.artefacts.upgrade import read_records
from likecase.engine.planning.frozen import Plan
from likecase.provenance.asks import read_asks

# The rules whose artefacts are named after their experiment.
OF_AN_EXPERIMENT = (
    "list_splits",
    "collect_systems",
    "score_systems",
    "render_page",
    "gather_points",
    "gather_sweep",
    "render_sweep",
)


@dataclass
class Pruning:
    folders: list[str]
    """To delete, relative to the results folder, children before their parents."""
    withdrawn: list[Record]
    """The publications whose copies leave the fixed paths."""
    costly: list[Record]
    """Superseded too, but kept because they were not named."""
    undefined: list[str]
    """The published experiments that no known config defines."""


def plan_pruning(results: Path, experiment: str | None = None, named: Collection[str] = ()) -> Pruning:
    """With `experiment` or `named`, those and what only they use. Otherwise what later results have replaced."""
    records, tidying = read_records(results), not experiment and not named
    asks = read_asks(results, all_of_them=not tidying)
    wanted = {folder: job for ask in asks if ask.experiment != experiment for folder, job in ask.jobs.items()}
    own = {folder for ask in asks if ask.experiment == experiment for folder in ask.jobs}
    chosen, withdrawn = _of_experiment(records, experiment, own, wanted) if experiment else (set(), [])
    published = (record.folder for record in records.values() if record.published and record not in withdrawn)
    asked = lineage(records, [*wanted, *published, *(_last_planned(results) if tidying else ())])
    for folder in named:
        if folder not in records or folder in asked:
            why = "a config or a published result still needs it" if folder in records else "it is no artefact"
            raise UserError(f"Cannot remove {results / folder}: {why}.")
    chosen = chosen.union(named) - asked

    if tidying:
        unwanted, abandoned = _superseded(results, records, wanted.values(), asked)
    else:
        unwanted, abandoned = {folder for folder in records if not chosen.isdisjoint(lineage(records, [folder]))}, []
    limit = 60 * min((ask.costly_minutes for ask in asks), default=Compute().costly_minutes)
    costly = [records[folder] for folder in sorted(unwanted - asked - chosen) if _is_costly(records[folder], limit)]
    # What stays keeps all that it was made from.
    kept = lineage(records, [*asked, *(records.keys() - unwanted), *(record.folder for record in costly)])
    if held := kept.intersection(named):
        raise UserError(f"Cannot remove {results / min(held)}: costly artefacts were made from it. Name them too.")

    gone = records.keys() - kept - {record.folder for record in withdrawn}
    children_first = sorted(gone, key=lambda folder: (-len(lineage(records, [folder])), folder))
    staying = [*wanted.values(), *(records[folder] for folder in kept & records.keys())]
    caches = _caches(records[folder] for folder in gone) - _caches(staying)
    shown = {experiment_of(record) for record in records.values() if record.published and record not in withdrawn}
    undefined = sorted(shown - {"", *(ask.experiment for ask in asks)})
    extras = [*sorted(caches), *([f"{HISTORY}/{experiment}"] if experiment else [])]
    return Pruning(
        [*children_first, *(folder for folder in extras if (results / folder).exists()), *abandoned],
        withdrawn,
        costly,
        undefined,
    )


def size_of(folder: Path) -> int:
    return sum((folder / name).stat().st_size for name in files_in(folder))


def _superseded(
    results: Path, records: dict[str, Record], wanted: Collection[Record], asked: set[str]
) -> tuple[set[str], list[str]]:
    """The artefacts, and the scratch folders of killed jobs, whose place a later artefact that is asked for took."""
    current = [records[folder] for folder in asked & records.keys()]
    entries = [job.settings["dataset"] for job in wanted if "raw_files" in job.settings]
    replaced = from_replaced_cases(records, [job for job in wanted if job.started], entries.__contains__)
    replaced |= {folder for folder, record in records.items() if _is_replaced(folder, record.started, current)}
    scratch = {folder: _touched(results / "scratch" / folder) for folder in artefact_folders(results / "scratch")}
    abandoned = (f for f, time in scratch.items() if f not in asked and _is_replaced(f, time, current))
    return replaced, [f"scratch/{folder}" for folder in abandoned]


def _of_experiment(
    records: dict[str, Record], name: str, planned: set[str], wanted: Iterable[str]
) -> tuple[set[str], list[Record]]:
    """All that an experiment has ever used, and the publications that go with it."""
    published = [record for record in records.values() if record.published]
    theirs = [record for record in published if experiment_of(record) == name]
    named = (folder for folder, record in records.items() if record.rule in OF_AN_EXPERIMENT and record.name == name)
    used = lineage(records, [*planned, *named, *(record.folder for record in theirs)]) & records.keys()
    if not used:
        raise UserError(f"These results hold nothing of an experiment `{name}`.")
    others = lineage(records, [*wanted, *(r.folder for r in published if experiment_of(r) not in ("", name))])
    # The front page and a cohort's copy go with what they show.
    shared = (record for record in published if not experiment_of(record))
    return used, [*theirs, *(record for record in shared if lineage(records, [record.folder]) & used - others)]


def _caches(records: Iterable[Record]) -> set[str]:
    return {record.context["cache"] for record in records if "cache" in record.context}


def _is_costly(record: Record, seconds: float) -> bool:
    """A trained generator counts as costly whatever its record says, which may lack its time before a resume."""
    return record.seconds * record.shards > seconds or "projector.safetensors" in record.files


def _is_replaced(folder: str, made: str, current: list[Record]) -> bool:
    """Whether one of `current` has the same name but for its fingerprint, and is newer."""
    name = folder.rpartition("-")[0]
    return any(other.folder.rpartition("-")[0] == name and other.started > made for other in current)


def _touched(folder: Path) -> str:
    return datetime.fromtimestamp(folder.stat().st_mtime, UTC).isoformat(timespec="microseconds")


def _last_planned(results: Path) -> set[str]:
    """The folders that the last run planned or pinned, whose config may not be a file."""
    plans = sorted(results.glob("runs/*/plan.json"), key=lambda path: path.stat().st_mtime_ns)
    jobs = Plan.model_validate_json(plans[-1].read_bytes()).jobs if plans else {}
    return lineage(jobs, jobs)
