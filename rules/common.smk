# Joins Snakemake to the plan, which knows every job's folder and parents (src/likecase/planning).

import shlex
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from likecase.core.errors import UserError
from likecase.artefacts.spec import FOLDERS, marker
from likecase.planning.experiments import TARGETS
from likecase.planning.run import FrozenRun, Run


@contextmanager
def short_errors():
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")


@cache
def current():
    """Planned on first use, since Snakemake says what is asked for only after it has read the rules."""
    if workflow.remote_exec:
        return FrozenRun()
    asked = workflow.dag_settings
    if asked.until or asked.omit_from:
        sys.exit(f"Error: --until and --omit-from cannot see past the cohorts. Name a target: {', '.join(TARGETS)}.")
    forced = [*asked.forcerun, *(FOLDERS if asked.forceall else []), *(asked.targets if asked.forcetargets else [])]
    with short_errors():
        planned = Run(config, asked.targets, forced)
    planned.report()
    return planned


def done(rule):
    return marker(f"{FOLDERS[rule]}/{{artefact}}")


def log_of(rule):
    return f"results/logs/{rule}/{{artefact}}.log"


def parents(rule):
    """Fingerprints say when a job is out of date, so file times must not."""
    return lambda wildcards: [ancient(path) for path in current().inputs(done(rule).format(**wildcards))]


def await_cohorts():
    for folder in current().unsettled:
        checkpoints.build_cohort.get(artefact=Path(folder).name)


def target(name):
    """A dry run shows the whole graph at once. A real one builds the cohorts, then plans from their content."""

    def markers(wildcards):
        if name != "fetch" and workflow.executor_plugin and not workflow.dryrun:
            await_cohorts()
            with short_errors():
                current().settle()
            # Raw files may have changed again while their cohort was being built.
            await_cohorts()
        return current().markers(name)

    return markers


PYTHON = "python" if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method else sys.executable
# The launcher finds the job in the frozen plan, and calls the frozen copy of workflow/scripts/RULE.py.
LAUNCH = (
    'PYTHONPATH="$LIKECASE_CODE:${{PYTHONPATH:-$LIKECASE_CODE}}" '
    f"{shlex.quote(PYTHON)} -P -m likecase.artefacts.launch {{output:q}} {{threads}} 2>&1 | tee {{log:q}}"
)


onstart:
    with short_errors():
        current().start()


wildcard_constraints:
    artefact="[^/]+",
