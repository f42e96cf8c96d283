"""Decides which of a server's replies may be stored."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from likecase.core.files import read_json, write_json
from likecase.generation.server.client import Completion, Server
from likecase.records import Draft

log = logging.getLogger(__name__)
FILE = "cases.json"
MOST_EMPTY_SHARE = 0.1


class Screen:
    """Holds all replies to the model that gave the first, and keeps empty drafts back until the end.

    The file `first_model` keeps that model's name for other jobs. One that resumes finds its size in `scratch`.
    """

    def __init__(self, server: Server, model: str, cases: int, scratch: Path | None, first_model: Path | None) -> None:
        self._server, self._model = server, model
        self._files = {"cases": scratch and scratch / FILE, "model": first_model}
        stored = {key: read_json(file) for key, file in self._files.items() if file and file.exists()}
        self._job: dict[str, Any] = {"cases": cases} | stored
        self._empty: list[Draft] = []

    def passed(self, answers: Sequence[tuple[Draft, Completion]]) -> list[Draft]:
        """The drafts to store now."""
        # Some servers repeat the name that was asked for, so only their list of models tells of a restart.
        self._server.require_model(self._model)
        for _, reply in answers:
            if reply.model != (first := self._job.setdefault("model", reply.model)):
                now, before = (self._server.quotable(name or "no named model") for name in (reply.model, first))
                raise self._server.refusal(
                    f"now answers as {now}, and its first draft came from {before}. Start that model again, "
                    "or rename the generator's entry to draft all cases anew."
                )
        self._empty += [draft for draft, reply in answers if reply.is_empty]
        cases = self._job["cases"]
        if len(self._empty) == cases or len(self._empty) > max(1, MOST_EMPTY_SHARE * cases):
            raise self._server.refusal(
                f"gave an empty answer for {len(self._empty)} of {cases} cases, which is too many to be chance. Check "
                "its log and its chat template, or reword the prompt, and run the same command again."
            )
        drafts = [draft for draft, reply in answers if not reply.is_empty]
        for key, file in self._files.items() if drafts else ():
            if file and not file.exists():
                write_json(file, self._job[key])
        return drafts

    def kept_back(self) -> list[Draft]:
        """The empty drafts. Once every case is answered, these few are known to be the model's own failures."""
        if self._empty:
            log.warning("The model wrote nothing for %d of %d cases.", len(self._empty), self._job["cases"])
        return self._empty
