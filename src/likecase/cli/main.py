"""The `likecase` command."""

import sys

import typer

from likecase import NOTICE
from likecase.cli.run import run
from likecase.cli.score import score
from likecase.errors import UserError

app = typer.Typer(
    help=f"Drafts reports for medical images from similar cases. {NOTICE}",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks can show local variables, which hold report text.
    pretty_exceptions_enable=False,
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
app.command()(score)


def main() -> None:
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
