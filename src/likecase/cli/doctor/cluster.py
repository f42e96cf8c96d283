"""Asks a compute node, in one short job with a fine-tune's GPUs, for all that the long jobs need."""

import json
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yte

from likecase.cli.doctor.finding import NEXT_LINE, Finding
from likecase.core.errors import UserError
from likecase.engine.artefacts.locks import take_results
from likecase.engine.artefacts.record import RESULTS
from likecase.engine.jobs.gpus import gpu_flags, gpus_in

MOST_QUEUE_SECONDS = 1800
FLAGS = {"slurm_account": "account", "slurm_partition": "partition", "nodes": "nodes", "runtime": "time"}
FLAGS |= {"qos": "qos", "constraint": "constraint"}
SITE_REMEDY = "Mend the site at the top of the profile's config.yaml."
Resources = dict[str, Any]


def read_profile(profile: Path) -> dict[str, Resources]:
    """What each rule that it names asks for."""
    site = yte.process_yaml((profile / "config.yaml").read_text(encoding="utf-8"), require_use_yte=True)
    rules = {"finetune_generator": {}} | site.get("set-resources", {})
    return {rule: _unquoted(site.get("default-resources", {}) | own) for rule, own in rules.items()}


def _unquoted(resources: Resources) -> Resources:
    """Snakemake evaluates a profile's texts, so a name may stand in a second pair of quotes."""
    return {key: value.strip("'\"") if isinstance(value, str) else value for key, value in resources.items()}


def slurm_flags(resources: Resources) -> list[str]:
    flags = [f"--{flag}={resources[key]}" for key, flag in FLAGS.items() if resources.get(key)]
    # A profile may ask for more memory with each attempt. This is the first attempt's.
    if (memory := str(resources.get("mem_mb")).removesuffix(" * attempt")).isdigit():
        flags.append(f"--mem={memory}")
    return [*flags, *gpu_flags(resources)]


def check_cluster(rules: dict[str, Resources], clinical_python: str) -> Iterator[Finding]:
    if not shutil.which("srun"):
        yield Finding("lacks", "SLURM", "there is no `srun` on this machine. Run this on a login node.")
        return
    yield _check_requests(rules)
    training = rules["finetune_generator"]
    command = ["srun", *slurm_flags(training | {"runtime": 15, "mem_mb": 16000}), "--ntasks=1", "--cpus-per-task=4"]
    command += [f"--immediate={MOST_QUEUE_SECONDS}", "--job-name=likecase-doctor"]
    print("       Waiting for a short job on a compute node...", file=sys.stderr, flush=True)
    with TemporaryDirectory(dir=RESULTS if RESULTS.exists() else ".", prefix=".doctor-") as folder:
        try:
            lock = take_results(Path(folder))
        except UserError as error:
            yield Finding("lacks", "lock across nodes", str(error))
            return
        asked = [Path(folder).absolute(), platform.node(), gpus_in(training), clinical_python]
        check = [sys.executable, "-P", "-m", "likecase.cli.doctor.node", *map(str, asked)]
        done = subprocess.run([*command, *check], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        lock.release()
    yield from (Finding(*json.loads(line)) for line in done.stdout.splitlines() if line.startswith('["'))
    if done.returncode:
        yield Finding(
            "lacks",
            "SLURM",
            f"`{shlex.join(command)}` failed: {done.stderr.strip()[-300:]}{NEXT_LINE}"
            f"{SITE_REMEDY} Compute nodes must see this folder and {sys.prefix}.",
        )


def _check_requests(rules: dict[str, Resources]) -> Finding:
    """Whether SLURM would take each job at its full size. Nothing is queued."""
    for flags, rule in {tuple(slurm_flags(resources)): rule for rule, resources in rules.items()}.items():
        command = ["sbatch", "--test-only", *flags, "--wrap=true"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            why = " ".join(done.stderr.split())[-300:]
            return Finding("lacks", "job sizes", f"SLURM refuses {rule} ({' '.join(flags)}): {why}. {SITE_REMEDY}")
    return Finding("ok", "job sizes", "SLURM would take every job that the profile describes")
