"""`likecase doctor`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from likecase.cli.options import ConfigFiles, Preset, profile_folder
from likecase.core.errors import UserError


def doctor(
    preset: Preset = None,
    configfiles: ConfigFiles = None,
    profile: Annotated[str | None, typer.Option(help="Check a node in a short job under this SLURM profile.")] = None,
) -> None:
    """Say what a config needs, lacks and will cost, before anything is queued."""
    from likecase.cli.doctor.checks import check_config
    from likecase.cli.doctor.finding import Finding
    from likecase.cli.doctor.gpu import check_gpu
    from likecase.config.load import layered, resolve

    if profile and not (profile_folder(profile) / "config.yaml").exists():
        raise UserError(f"{profile} is not a profile. `likecase profile {profile}` writes one.")

    def checks() -> Iterator[Finding]:
        yield from check_config(
            resolve(layered(preset, configfiles or [])), profile_folder(profile) if profile else None
        )
        if not profile:
            yield check_gpu()

    lacking = 0
    for status, subject, detail in checks():
        print(f"{status:5}  {subject}: {detail}", flush=True)
        lacking += status == "lacks"
    if lacking:
        raise UserError(f"{lacking} of the checks failed.")
