"""`likecase prune`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from likecase.cli.options import Results


def prune(
    delete: Annotated[bool, typer.Option("--delete", help="Remove them. Without this they are only listed.")] = False,
    results: Results = Path("results"),
) -> None:
    """List the artefacts that later results have superseded."""
    from likecase.artefacts.locks import take_results
    from likecase.provenance.prune import size_of, superseded

    lock = take_results(results)
    sizes = {folder: size_of(results / folder) for folder in superseded(results)}
    for folder, size in sizes.items():
        print(f"{size / 1e6:10,.1f} MB  {results / folder}")
        if delete:
            shutil.rmtree(results / folder)
    lock.release()
    total = f"{len(sizes)} folders, {sum(sizes.values()) / 1e6:,.1f} MB"
    print(
        "Nothing is superseded." if not sizes else f"Removed {total}." if delete else f"{total}. --delete removes them."
    )
