"""Times a stage of likecase beside its best peer, or whole commands. docs/measurements.md lists each benchmark.

Usage: python benchmarks/run.py NAME [--json] [--threads N] [--size SIZE]

The exit status is 1 if the results disagree. A missed target is reported, but is no failure.
"""

import argparse
import importlib
import json
import os
import sys

import yaml

from likecase.core.environment import set_environment
from likecase.core.errors import UserError
from likecase.engine.jobs.launch import show_log

NAMES = ["tower", "generate", "commands", "gpu", "gpu-cost"]
FEWEST_CASES = 30
THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    parser.add_argument("--threads", type=int, default=usable_cores(), help="for both sides; by default all cores")
    parser.add_argument(
        "--size",
        action="append",
        type=size,
        help="for `commands`: demo, or a number of made-up training cases; by default demo and 156000",
    )
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    if arguments.size and arguments.name != "commands":
        parser.error("only `commands` takes --size")
    # The numerical libraries read these as they are imported.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    set_environment(HF_HUB_DISABLE_PROGRESS_BARS="1")
    show_log()
    benchmark = importlib.import_module(f"speed.{arguments.name.replace('-', '_')}")
    try:
        found = benchmark.run(arguments.size) if arguments.size else benchmark.run()
    except UserError as error:
        sys.exit(f"Error: {error}")
    line = json.dumps({"name": arguments.name, **found, "threads": arguments.threads})
    print(line if arguments.json else yaml.safe_dump(json.loads(line), sort_keys=False, default_flow_style=None))
    sys.exit(not found["agrees"])


def size(word: str) -> str:
    if word != "demo" and int(word) < FEWEST_CASES:
        raise argparse.ArgumentTypeError(f"an archive needs at least {FEWEST_CASES} cases")
    return word


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


if __name__ == "__main__":
    main()
