"""`likecase run`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from likecase.cli.options import ConfigFiles, Preset
from likecase.cli.tables import show_table
from likecase.engine.snakemake.command import run_workflow


def run(
    context: typer.Context,
    preset: Preset = None,
    configfiles: ConfigFiles = None,
    stale: Annotated[
        Literal["keep", "redo"] | None,
        typer.Option(help="Whether to accept or to make again the costly artefacts that were made with other code."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show Snakemake's own log, and all that the jobs print.")
    ] = False,
) -> None:
    """Targets: fetch, cohorts, embeddings, concepts, indices, checkpoints, generations, metrics, ablation, pages.

    `-n` says what would run, why, and at what cost. `--profile slurm` runs on a cluster.
    """
    if (experiments := run_workflow(context.args, preset, configfiles or [], stale, verbose)) is None:
        return
    for name in experiments:
        show_table(name)
    print(f"The results are in {Path('results').absolute()}")
