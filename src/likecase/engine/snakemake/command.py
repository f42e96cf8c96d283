"""Runs Snakemake in this process for `likecase run`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from snakemake.cli import args_to_api, parse_config, parse_cores

from likecase.config.load import default_config, layered, merge
from likecase.core.errors import UserError
from likecase.core.files import write_text
from likecase.core.hashing import digest
from likecase.engine.planning.configs import remember_config
from likecase.engine.progress.display import Display
from likecase.engine.progress.monitor import Monitor
from likecase.engine.snakemake.flags import parse_flags
from likecase.engine.snakemake.log import MONITOR
from likecase.engine.snakemake.rules import check_source_cache, load_stages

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


def run_workflow(
    words: list[str], preset: str | None, configfiles: list[Path], stale: str | None, verbose: bool
) -> list[str] | None:
    """Returns the experiments whose tables the run has made, or None if it only described the workflow."""
    parser, arguments = parse_flags(words)
    files = [*configfiles, *(arguments.configfile or [])]
    if arguments.directory:
        files, here = [file.absolute() for file in files], default_config().absolute()
        Path(arguments.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(arguments.directory)
        files += [] if files or preset or Path("config.yaml").exists() else [here]
    files = files if files or preset else [default_config()]
    try:
        raw = merge(layered(preset, files), parse_config(arguments.config)) | ({"stale": stale} if stale else {})
    except ValueError as error:
        raise UserError(f"--config: {error}") from error
    check_source_cache()
    if arguments.cores is None and arguments.jobs is None:
        arguments.cores = parse_cores("all")
    describing = [flag for flag in DESCRIBING if getattr(arguments, flag, None)]
    wants_log = verbose or set(describing) - {"dryrun"} or any(getattr(arguments, flag) for flag in ABOUT_ITS_LOG)
    with TemporaryDirectory() as temporary, Monitor() as monitor:
        monitor.display = None if wants_log else monitor.enter_context(Display().shown(live=not describing))
        monitor.callback(MONITOR.reset, MONITOR.set(monitor))
        # Snakemake on a compute node opens the config file again, so it gets a copy that nobody edits.
        text, folder = yaml.safe_dump(raw, sort_keys=False), Path(temporary if describing else ".snakemake/configs")
        write_text(copy := (folder / f"{digest(text)[:12]}.yaml").absolute(), text)
        arguments.directory, arguments.config, arguments.configfile = None, None, [copy]
        arguments.logger = [*arguments.logger, "likecase"]
        succeeded = args_to_api(arguments, parser)
    if not describing:
        remember_config(preset, files)
    if not succeeded:
        _check_targets(arguments.targets)
        raise UserError(monitor.why_it_failed())
    stops_early = arguments.until or arguments.omit_from
    has_tables = not stops_early and {"all", "metrics", "pages"} & set(arguments.targets or ["all"])
    return None if describing else monitor.experiments if has_tables else []


def _check_targets(targets: list[str]) -> None:
    known = [name for name, stage in load_stages().items() if not stage.script]
    for target in (target for target in targets if "/" not in target and target not in known):
        raise UserError(f"There is no target `{target}`. Name a file under results/, or one of {', '.join(known)}.")
