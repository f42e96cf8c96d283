"""Hands texts to the worker under the clinical environment's Python, and collects its answers."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.scoring.clinical import worker

SEALED = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1"}


def run_worker(python: Path, request: dict[str, Any], advice: str) -> tuple[list[Any], Any]:
    """One item for each of the request's texts, and the final result. Texts travel by pipe and touch no disk."""
    model, items = request["model"], []
    progress = Progress(f"{model} texts", len(request["texts"]))
    last: dict[str, Any] = {}
    with (
        tempfile.TemporaryDirectory(prefix="likecase-") as folder,
        subprocess.Popen(
            # Isolated mode keeps PYTHONPATH off the path, and this folder, whose radgraph.py would hide the package.
            [python.absolute(), "-I", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # The packages' warnings may quote a report.
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=os.environ | SEALED,
        ) as process,
    ):
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(json.dumps(request).encode())
        for line in process.stdout:
            last = json.loads(line)
            if "item" in last:
                items.append(last["item"])
                progress.advance()
    if "error" in last:
        raise UserError(f"{model} {last['error']}. {advice if last['loading'] else f'It had read {len(items)}.'}")
    if "result" not in last:
        raise UserError(
            f"{model} stopped with status {process.returncode} under {python}. Status -9 usually means too little "
            "memory; otherwise delete that environment, and it will be built again."
        )
    return items, last["result"]
