"""`likecase run`."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import typer

from likecase.cli.options import ConfigFiles, Preset, profile_folder
from likecase.core.errors import UserError
from likecase.core.files import write_json
from likecase.core.home import HOME

# With any of these, Snakemake describes or tidies the workflow and runs nothing.
DESCRIBING = (
    *("dryrun", "dag", "rulegraph", "filegraph", "d3dag", "report", "summary", "detailed_summary", "lint"),
    *("list_rules", "list_target_rules", "list_changes", "list_input_changes", "list_params_changes"),
    *("list_untracked", "list_conda_envs", "print_compilation", "containerize", "generate_unit_tests", "archive"),
    *("unlock", "cleanup_metadata", "cleanup_shadow", "conda_cleanup_envs", "conda_create_envs_only"),
    *("container_cleanup_images", "delete_all_output", "delete_temp_output"),
)
# These choose what Snakemake's own log says, so they ask for it.
ABOUT_ITS_LOG = ("quiet", "printshellcmds", "debug_dag", "show_failed_logs", "logger")

Verbose = Annotated[bool, typer.Option("--verbose", help="Show Snakemake's own log, and all that the jobs print.")]
Stale = Annotated[
    Literal["keep", "redo"] | None,
    typer.Option(help="Whether to accept or to make again the costly artefacts that were made with other code."),
]


def run(
    context: typer.Context,
    preset: Preset = None,
    configfiles: ConfigFiles = None,
    stale: Stale = None,
    verbose: Verbose = False,
) -> None:
    """Run the workflow: likecase run [TARGET or FILE...] [--preset NAME] [--configfile FILE] [Snakemake flags].

    Targets: fetch, cohorts, embeddings, concepts, indices, checkpoints, generations, metrics, ablation, pages.
    `-n` says what would run, why, and at what cost. `--profile slurm` runs on a cluster.
    """
    from likecase.cli.mistakes import check_call
    from likecase.engine.jobs.launch import collect_less

    collect_less()
    check_call(preset, configfiles or [], context.args)
    _run_snakemake(preset, configfiles or [], context.args, stale, verbose)


def _run_snakemake(preset: str | None, configfiles: list[Path], words: list[str], stale: Stale, verbose: bool) -> None:
    from snakemake.cli import args_to_api, parse_args, parse_config, parse_cores

    from likecase.cli.display import show_dry_run, show_run
    from likecase.cli.failures import watch_failures
    from likecase.cli.mistakes import check_targets
    from likecase.config.load import default_config, layered, merge, resolve
    from likecase.engine.planning.configs import remember_config

    with _without_profile_notice():
        parser, arguments = parse_args(["--snakefile", str(HOME / "Snakefile"), *_with_bundled_profile(words)])
    files = [*configfiles, *(arguments.configfile or [])]
    files = files if files or preset else [default_config()]
    raw = layered(preset, files)
    try:
        raw = merge(raw, parse_config(arguments.config))
    except ValueError as error:
        raise UserError(f"--config: {error}") from error
    raw |= {"stale": stale} if stale else {}
    resolved = resolve(raw)
    check_targets(arguments.targets)
    if arguments.cores is None and arguments.jobs is None:
        arguments.cores = parse_cores("all")
    if arguments.directory:
        files = [file.absolute() for file in files]
        Path(arguments.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(arguments.directory)
    describing = [flag for flag in DESCRIBING if getattr(arguments, flag, None)]
    wants_log = verbose or any(getattr(arguments, flag, None) for flag in ABOUT_ITS_LOG)
    display: AbstractContextManager[None] = nullcontext()
    if not wants_log and describing in ([], ["dryrun"]):
        display = show_dry_run() if describing else show_run()
    with TemporaryDirectory() as temporary, watch_failures() as failures, display:
        config = _freeze_config(raw, Path(temporary if describing else ".snakemake/configs"))
        arguments.directory, arguments.config, arguments.configfile = None, None, [config]
        succeeded = args_to_api(arguments, parser)
    if not describing:
        remember_config(preset, files, resolved)
    if not succeeded:
        raise UserError(failures.cause())
    if not describing:
        _show_results(list(resolved.chosen), arguments)


@contextmanager
def _without_profile_notice() -> Iterator[None]:
    """Drops Snakemake's notice, on every run, that it uses the profile which we ship."""
    said = StringIO()
    try:
        with redirect_stderr(said):
            yield
    finally:
        sys.stderr.write(re.sub(r"(?m)^Using .*workflow specific profile .*\n", "", said.getvalue()))


def _with_bundled_profile(words: list[str]) -> list[str]:
    """Snakemake's arguments, with the folder that `--profile` stands for."""
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--profile=") else [word])]
    pairs = zip(["", *words], words, strict=False)
    return [str(profile_folder(word)) if before == "--profile" else word for before, word in pairs]


def _freeze_config(raw: dict[str, Any], folder: Path) -> Path:
    """Writes a copy that nobody edits, since Snakemake on a compute node opens the config file again."""
    from likecase.core.hashing import digest

    path = (folder / f"{digest(raw)[:12]}.json").absolute()
    write_json(path, raw)
    return path


def _show_results(experiments: list[str], arguments: Namespace) -> None:
    stopped_early = arguments.until or arguments.omit_from
    if not stopped_early and {"all", "metrics", "pages"} & set(arguments.targets or ["all"]):
        from likecase.cli.tables import show_table

        for name in experiments:
            show_table(name)
    print(f"The results are in {Path('results').absolute()}")
