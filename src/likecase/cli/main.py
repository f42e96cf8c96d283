"""The `likecase` command. Each of its commands is a function in the module of that name."""

import errno
import signal
import sys
from importlib import import_module

import typer

from likecase import NOTICE
from likecase.core.environment import set_environment
from likecase.core.errors import UserError

COMMANDS = {
    "run": "Run the workflow: likecase run [TARGET or FILE...] [--preset NAME] [--configfile FILE] [Snakemake flags].",
    "status": "Say what the last run has done, is running, has queued and failed at, wherever its driver is.",
    "doctor": "Say what a config needs, lacks and will cost, before anything is queued.",
    "score": "Score predictions against references, with 95% intervals over patients.",
    "draft": "Draft reports for new images, with the evidence.",
    "export": "Write a trained system to a folder that drafts without results/, with a model card.",
    "review": "Serve a blinded comparison of two systems to readers, resume it, or export it.",
    "table": "Print an experiment's table for a paper, as LaTeX, Markdown or CSV.",
    "figure": "Draw a paper's figure of cases: each image, its report and the systems' drafts.",
    "audit": "Check every artefact against its record and its parents' records, and recheck the leak rule.",
    "trace": "Explain one number or one draft, or export a table's provenance.",
    "diff": "Say which numbers moved between two runs, and the settings, data, code and drafts behind that.",
    "prune": "List what later results have superseded and nothing asks for.",
    "profile": "Copy the SLURM profile, to set your site's account and partitions in it.",
}


def build_app(chosen: str) -> typer.Typer:
    """Imports only the chosen command, so that `--help` and `status` wait for no other's libraries."""
    about = f"Drafts reports for medical images from similar cases. {NOTICE}"
    # Typer's own tracebacks can show local variables, which hold report text.
    app = typer.Typer(help=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for name, summary in COMMANDS.items():
        command = getattr(import_module(f"likecase.cli.{name}"), name) if name == chosen else lambda: None
        passes_on = dict.fromkeys(("allow_extra_args", "ignore_unknown_options"), name == "run")
        app.command(name, help=summary, epilog=command.__doc__, context_settings=passes_on)(command)
    return app


def main() -> None:
    set_environment()
    try:
        build_app("".join(sys.argv[1:2]))()
    except (UserError, OSError) as error:
        is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        sys.exit(f"Error: {error}. Free some space and run the same command again." if is_full else f"Error: {error}")
    except (SystemExit, KeyboardInterrupt) as ending:
        # Typer answers Ctrl-C with this status.
        if getattr(ending, "code", 128 + signal.SIGINT) != 128 + signal.SIGINT:
            raise
        print("\nThe command was interrupted.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
