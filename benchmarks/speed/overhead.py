"""What the workflow itself costs: a demo run with nothing to do, and the imports and model loads of the demo's jobs."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from likecase.artefacts.record import RESULTS, Record, all_records
from likecase.core.errors import UserError

from .timing import Report, Timed, in_turns, rounded, timed, versus

IDLE = "Nothing to be done"
START_UP = Path(__file__).with_name("start_up.py")


def run(project: Path = Path(), flags: Sequence[str] = ("--preset", "demo"), rounds: int = 5) -> Report:
    """`ratio` is the empty Snakefile's time over ours, so the target of twice its time is a ratio of 0.5."""
    own = project.absolute() / ".venv/bin/python"
    python = str(own) if own.exists() else sys.executable
    idle_run = [python, "-m", "likecase", "run", *flags]
    if IDLE not in output([*idle_run, "--dry-run"], project):
        raise UserError(f"The demo in {project.absolute()} has work left. Run `make demo` there first.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Snakefile").write_text("rule all:\n    input: []\n")
        ways = {
            "ours": partial(output, idle_run, project),
            "baseline": partial(output, [python, "-m", "snakemake", "--cores", "all"], Path(folder)),
        }
        ours, baseline = in_turns(ways, rounds, with_children).values()
    return versus(ours, baseline, IDLE in ours.result, start_up=start_up(project, python))


def start_up(project: Path, python: str) -> Report:
    """Repeats the start of one job for each rule and model, and sets it against the CPU time that the jobs recorded."""
    records = list(all_records(project / RESULTS).values())
    measured: dict[str, dict[str, float]] = {}
    spent: Counter[str] = Counter()
    for record in records:
        if (kind := _kind(record)) not in measured:
            printed = output([python, "-P", str(START_UP), record.folder], project, errors=None)
            measured[kind] = json.loads(printed)
        spent.update(measured[kind])
    total = sum(record.machine["cpu_seconds"] for record in records)
    parts = {name: {"cpu": rounded(seconds), "share": rounded(seconds / total)} for name, seconds in spent.items()}
    return {"jobs": len(records), "cpu": rounded(total), **parts}


def _kind(record: Record) -> str:
    return json.dumps([record.rule, record.settings.get("encoder"), record.settings.get("generator")], sort_keys=True)


def output(command: list[str], folder: Path, errors: int | None = subprocess.STDOUT) -> str:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True)
    if done.returncode:
        raise UserError(f"`{' '.join(command)}` failed in {folder.absolute()}:\n{done.stdout}")
    return done.stdout


def with_children(way: Callable[[], Any]) -> Timed:
    before = sum(os.times()[2:4])
    return timed(way)._replace(cpu=sum(os.times()[2:4]) - before)
