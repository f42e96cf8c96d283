"""Finds the usual mistakes in a call of `likecase run`, at once: importing Snakemake takes most of a second."""

import re
import shlex
from pathlib import Path

from likecase.config.load import layered, resolve
from likecase.core.errors import UserError
from likecase.core.home import HOME
from likecase.engine.planning.scope import Scope
from likecase.engine.planning.sources import Sources

# The usual flags of Snakemake. They change neither the config nor which files a run reads.
USUAL_FLAGS = ("-n", "--dry-run", "-k", "--keep-going", r"(-c|--cores|-j|--jobs)[ =]?\w+", "--profile[ =]slurm")


def check_call(preset: str | None, files: list[Path], words: list[str]) -> None:
    """Checks the targets, the config and its data sets' paths. With other flags, that waits for Snakemake's parser."""
    targets = shlex.split(re.sub(rf" ({'|'.join(USUAL_FLAGS)})(?= )", "", f" {shlex.join(words)} "))
    if any(word.startswith("-") for word in targets):
        return
    config = resolve(layered(preset, files))
    check_targets(targets)
    if targets == ["fetch"]:
        return
    for name in Scope(config, Sources([], walk=False, write=False)).datasets:
        dataset = config.datasets[name]
        # The files of a fixed data set may be gone once its cohort is built.
        if dataset.path and not (dataset.fixed or Path(dataset.path).expanduser().exists()):
            raise UserError(
                f"datasets.{name}: {dataset.path} does not exist. Set its `path` to your copy of the data. "
                "A relative path starts where likecase runs."
            )


def check_targets(targets: list[str]) -> None:
    known = ["all", *re.findall(r"^rule (\w+):", (HOME / "rules/targets.smk").read_text(encoding="utf-8"), re.M)]
    for target in targets:
        if target not in known and "/" not in target:
            raise UserError(f"There is no target `{target}`. Name a file under results/, or one of {', '.join(known)}.")
