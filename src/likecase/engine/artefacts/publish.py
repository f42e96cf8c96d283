"""The fixed paths that users read: copying artefacts there, and withdrawing those that are out of date."""

import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from likecase.config.datasets import NOT_ABOUT_FILES
from likecase.core.files import atomic_write
from likecase.engine.artefacts.record import RESULTS, Record, files_in, lineage, records_in


def publish(source: Path, job: Record) -> list[str]:
    """Copies an artefact into the folder `to`, and returns the paths. A table goes beside it, as `TO.csv`."""
    to, tables = job.settings["to"], ("metrics.", "splits.")
    places = {n: f"{to}{Path(n).suffix}" if n.startswith(tables) else f"{to}/{n}" for n in files_in(source)}
    # Earlier records go first, so that a kill never leaves one vouching for files that were since replaced.
    for earlier in records_in((RESULTS / job.folder).parent):
        if earlier.settings["to"] == to:
            withdraw(RESULTS, earlier, but=places.values())
    for name, place in places.items():
        with atomic_write(RESULTS / place) as temporary:
            shutil.copyfile(source / name, temporary)
    return list(places.values())


def withdraw(results: Path, publication: Record, but: Collection[str] = ()) -> None:
    """Removes a publication's copies and its record. The artefact that it copied stays."""
    # Snakemake makes a job's folders before it starts, so those of a job that replaces this one stay.
    needed = {folder for place in but for folder in Path(place).parents}
    for place in publication.published:
        if place not in but:
            (results / place).unlink(missing_ok=True)
            for folder in (folder for folder in Path(place).parents[:-1] if folder not in needed):
                with suppress(OSError):
                    (results / folder).rmdir()
    shutil.rmtree(results / publication.folder)


def experiment_of(publication: Record) -> str:
    """The experiment whose results it holds, or "" for a cohort and the front page."""
    kind, _, rest = str(publication.settings["to"]).partition("/")
    return "" if kind == "cohorts" else rest.partition("/")[0]


def raw_source(entry: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a data set's entry that says which raw files are read."""
    return {key: value for key, value in entry.items() if key not in NOT_ABOUT_FILES}


def from_replaced_cases(
    records: Mapping[str, Record], current: Collection[Record], is_defined: Callable[[dict[str, Any]], bool]
) -> set[str]:
    """The artefacts made from a data set that has since given other cases, as the `current` cohorts show.

    A data set is known by its raw files. It is also known by its name, unless its earlier entry `is_defined` in some
    config still, since two configs may give one name to different data.
    """

    def replaces(new: Record, old: Record) -> bool:
        before, after = old.settings["dataset"], new.settings["dataset"]
        if old.parts["all"] == new.parts["all"]:
            return False
        if raw_source(before) == raw_source(after) and old.settings["raw_files"] != new.settings["raw_files"]:
            return True
        return old.name == new.name and before != after and not is_defined(before)

    olds, news = ([r for r in some if r.parts and "raw_files" in r.settings] for some in (records.values(), current))
    replaced = {old.folder for old in olds for new in news if replaces(new, old)}
    others = records.keys() - {record.folder for record in current}
    return {folder for folder in others if replaced and not replaced.isdisjoint(lineage(records, [folder]))}
