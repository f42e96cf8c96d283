"""Calls a plug-in in a worker under another environment's Python. Texts travel by pipe, and touch no disk."""

import json
import logging
import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from likecase.core.errors import UserError
from likecase.plugins import worker
from likecase.plugins.plugin import Plugin
from likecase.plugins.tracking import note_read

log = logging.getLogger(__name__)
SEALED = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1"}


def call_under(
    python: Path, plugin: Plugin, calls: Sequence[Sequence[Any]], options: Mapping[str, Any], handed: Sequence[str] = ()
) -> list[Any]:
    """Calls the function with each of `calls` as its arguments. `handed` are the paths of models or images in them.

    A user's function runs in the current folder. One of ours runs offline in an empty folder, and what its packages
    print is dropped, since their warnings may quote a report.
    """
    plugin.check_reads()
    request = plugin.model_dump() | {"calls": calls, "options": options, "handed": handed}
    last: dict[str, Any] = {}
    with TemporaryDirectory(prefix="likecase-") as folder:
        sealed: Any = (
            {} if plugin.sources else {"cwd": folder, "env": os.environ | SEALED, "stderr": subprocess.DEVNULL}
        )
        # Isolated mode keeps PYTHONPATH and the worker's own folder off the path.
        command = [str(python.absolute()), "-I", worker.__file__]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **sealed) as process:
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(json.dumps(request).encode())
            for line in process.stdout:
                if "log" in (last := json.loads(line)):
                    log.log(*last["log"])
    if "error" in last:
        raise UserError(last["error"], private=last["private"])
    if "results" not in last:
        raise UserError(
            f"`{plugin.function}` stopped with status {process.returncode} under {python}. Status -9 usually means too "
            "little memory; otherwise delete that environment, and it will be built again."
        )
    note_read(last["files"])
    return list(last["results"])
