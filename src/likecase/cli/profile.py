"""`likecase profile`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from likecase.core.errors import UserError
from likecase.core.home import HOME


def profile(folder: Annotated[Path, typer.Argument()] = Path("slurm")) -> None:
    if folder.exists():
        raise UserError(f"{folder} exists already. Name a new folder.")
    shutil.copytree(HOME / "profiles/slurm", folder)
    print(f"Edit the top of {folder / 'config.yaml'}, then: likecase run --profile {folder}")
