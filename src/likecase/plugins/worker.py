"""Runs any plug-in as a script under the Python of its own environment.

It reads one JSON request from stdin, and answers in JSON lines: {"log": ...} as it goes, and then {"results": ...} or
{"error": ...}.
"""

import json
import logging
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

Message = dict[str, Any]


def answer(request: Message) -> Message:
    # These can be imported only once `main` has found the package.
    from likecase.core.errors import UserError
    from likecase.plugins.failures import failure
    from likecase.plugins.loader import load
    from likecase.plugins.tracking import leave_out, opened_files

    def plain(value: Any) -> Any:
        if not hasattr(value, "tolist"):
            raise UserError(f"`{request['function']}` returned a {type(value).__name__}. Return lists or arrays.")
        return value.tolist()

    try:
        with opened_files() as files:
            leave_out(request["handed"])
            function = load(request["function"], request["sources"])
            results = [function(*arguments, **request["options"]) for arguments in request["calls"]]
        return {"results": json.loads(json.dumps(results, default=plain)), "files": sorted(files)}
    except Exception as error:
        told = error if isinstance(error, UserError) else failure(request["function"], error, {})
        return {"error": str(told), "private": list(told.private)}


class _Forward(logging.Handler):
    def __init__(self, send: Callable[[Message], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send({"log": [record.levelno, record.getMessage()]})


def main() -> None:
    # The folder above the package may hold the main environment's libraries, so it must stay off the path.
    spec = ModuleSpec("likecase", None, is_package=True)
    spec.submodule_search_locations = [str(Path(__file__).parents[1])]
    sys.modules["likecase"] = module_from_spec(spec)
    # What the function and its libraries print must not end up among the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(message: Message) -> None:
        print(json.dumps(message), file=answers, flush=True)

    ours = logging.getLogger("likecase")
    ours.addHandler(_Forward(send))
    ours.setLevel(logging.INFO)
    ours.propagate = False
    send(answer(json.load(sys.stdin)))


if __name__ == "__main__":
    main()
