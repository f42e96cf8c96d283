# What all rules share. docs/development.md explains `made_by` and `artefact`.

import shlex
import sys

from snakemake.settings.types import DeploymentMethod

from likecase.engine.snakemake.driver import Driver
from likecase.engine.artefacts.record import FINGERPRINT
from likecase.engine.planning.stages import EACH_MODEL, Stage as artefact, all_jobs_of, made_by
from likecase.config.load import default_config, read_config
from likecase.core.errors import UserError


def checked(config_file):
    """Reads the file as likecase does, whose refusals are clearer than Snakemake's."""
    try:
        read_config(config_file)
    except UserError as error:
        sys.exit(f"Error: {error}")
    return config_file


def launch(script):
    """The command that runs the frozen copy of a script on a job of the frozen plan."""
    in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    return (
        # SLURM sends SIGTERM to every process. The shell and the log must last while a training saves.
        "trap : TERM; "
        # Huge pages save a job that loads a model over half of its page faults.
        'GLIBC_TUNABLES="${{GLIBC_TUNABLES-glibc.malloc.hugetlb=1}}" '
        'PYTHONPATH="${{LIKECASE_CODE:-results/runs}}${{PYTHONPATH:+:$PYTHONPATH}}" '
        f"{'python' if in_conda else shlex.quote(sys.executable)} -P -m likecase.engine.jobs.launch {script} "
        "{threads} {output:q} 2>&1 | (trap '' TERM; tee {log:q})"
    )


# Snakemake would otherwise delete a finished artefact before a job that may fail.
outputflags:
    update,


wildcard_constraints:
    fingerprint=FINGERPRINT,
    name="[^/]+",
    dataset="[^/]+",
    experiment="[^/]+",
    encoder_name="[^/]+",
