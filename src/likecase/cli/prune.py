"""`likecase prune`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from likecase.cli.options import Results
from likecase.engine.artefacts.locks import take_results
from likecase.engine.artefacts.publish import withdraw
from likecase.engine.artefacts.upgrade import read_records
from likecase.provenance.prune import plan_pruning, size_of


def prune(
    folders: Annotated[list[Path] | None, typer.Argument(help="Artefacts to remove, costly ones included.")] = None,
    experiment: Annotated[str | None, typer.Option(help="Remove this experiment and all that only it uses.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Remove them. Without this they are only listed.")] = False,
    results: Results = Path("results"),
) -> None:
    named = [folder.as_posix().rpartition(f"{results.name}/")[2] for folder in folders or []]
    lock = take_results(results)
    try:
        if delete:
            # The numbers and reasons of earlier tables outlive them.
            read_records(results, write=True)
        pruning = plan_pruning(results, experiment, named)
        for publication in pruning.withdrawn:
            print(f"{'fixed path':>13}  {results / publication.settings['to']}")
            if delete:
                withdraw(results, publication)
        sizes = {folder: size_of(results / folder) for folder in pruning.folders}
        for folder, size in sizes.items():
            print(f"{size / 1e6:10,.1f} MB  {results / folder}")
            if delete:
                shutil.rmtree(results / folder)
    finally:
        lock.release()
    if not experiment and any(folder.startswith("scores/tables/") for folder in sizes):
        print("`likecase diff` keeps the numbers and reasons of these tables, but not their drafts.")
    for record in pruning.costly:
        print(f"Kept, as costly, until you name it: {results / record.folder} ({record.seconds / 3600:.2f} h)")
    for name in pruning.undefined:
        print(f"No known config defines the published experiment `{name}`. --experiment {name} removes it.")
    total = f"{len(sizes)} folders, {sum(sizes.values()) / 1e6:,.1f} MB"
    print("Nothing to remove." if not sizes else f"Removed {total}." if delete else f"{total}. --delete removes them.")
