"""`likecase doctor`."""

from typing import Annotated

import typer

from likecase.cli.options import ConfigFiles, Preset, profile_folder
from likecase.errors import UserError


def doctor(
    preset: Preset = None,
    configfiles: ConfigFiles = None,
    profile: Annotated[str | None, typer.Option(help="Check the GPU in a short job under this SLURM profile.")] = None,
) -> None:
    """Say what a config needs and lacks, before anything is queued."""
    from likecase.config.load import layered, resolve
    from likecase.doctor.checks import check_config
    from likecase.doctor.gpu import check_gpu, check_gpu_in_job

    if profile and not (profile_folder(profile) / "config.yaml").exists():
        raise UserError(f"{profile} is not a profile. `likecase profile {profile}` writes one.")
    findings = list(check_config(resolve(layered(preset, configfiles or []))))
    findings.append(check_gpu_in_job(profile_folder(profile)) if profile else check_gpu())
    for status, subject, detail in findings:
        print(f"{status:5}  {subject}: {detail}")
    if lacking := sum(finding.status == "lacks" for finding in findings):
        raise UserError(f"{lacking} of {len(findings)} checks failed.")
