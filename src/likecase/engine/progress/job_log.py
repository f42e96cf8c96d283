"""Reads a job's log: its progress and messages while it runs, and its cause if it fails."""

import re
from collections.abc import Iterator
from pathlib import Path

from likecase.core.errors import ERROR_PREFIX
from likecase.core.progress import seconds_left

TRACEBACK = "Traceback (most recent call last):"
STAMP = re.compile(r"\d\d:\d\d:\d\d ")
# What tqdm draws: a bar, a count of bytes, or a line that it will move up to again.
BAR = re.compile(r"%\|[^|]*\||\| +[\d.]+[kMGT]?B\b|\x1b\[A")
CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
FOREIGN_LINES = 10
"""How many lines of what libraries and plug-ins print are passed on, besides warnings."""


class JobLog:
    """Follows a log as it grows."""

    def __init__(self, path: Path) -> None:
        self.path, self.progress = path, ""
        self.seconds_left: float | None = None
        self._read, self._foreign, self._failing = 0, 0, False

    def messages(self) -> Iterator[str]:
        """Yields what the job has said since the last call. How it failed is left to `cause`."""
        for raw in self._new_lines():
            if not (line := CONTROL.sub("", raw)).strip():
                continue
            text = line[9:] if (ours := STAMP.match(line)) else line
            self._failing = not ours and (self._failing or text.startswith((TRACEBACK, ERROR_PREFIX)))
            if ours and (left := seconds_left(text)) is not None:
                self.progress, self.seconds_left = text, left
            elif not ours and BAR.search(raw):
                # A download's count of files moves far less than its count of bytes.
                if "B" in text.partition(":")[2] or not self.progress:
                    self.progress = " ".join(re.sub(r"\|[^|]*\||[|\u2588-\u258f]", " ", text).split())
            elif self._failing:
                continue
            elif ours or "warning" in text.lower():
                yield text
            else:
                self._foreign += 1
                if self._foreign <= FOREIGN_LINES + 1:
                    yield text if self._foreign <= FOREIGN_LINES else f"(more in {self.path})"

    def own_cause(self) -> str:
        """The message with which the job refused to go on, if it did."""
        text = self.path.read_text(encoding="utf-8", errors="replace") if self.path.is_file() else ""
        _, refused, message = text.rpartition(f"\n{ERROR_PREFIX}")
        return message.strip() if refused else ""

    def _new_lines(self) -> list[str]:
        try:
            with self.path.open("rb") as file:
                # A requeued job starts its log again.
                self._read = file.seek(self._read if self._read <= self.path.stat().st_size else 0)
                new = file.read()
        except OSError:
            return []
        whole = new[: max(new.rfind(b"\n"), new.rfind(b"\r")) + 1]
        self._read += len(whole)
        return whole.decode(errors="replace").splitlines()


def cause(rule: str, logs: list[str]) -> str:
    """A failed job's own message, or else the exception that ended it."""
    log = next((path for path in map(Path, logs) if path.is_file()), None)
    if log is None:
        return f"A job of {rule} failed and left no log. What it said is above."
    if message := JobLog(log).own_cause():
        return message
    _, crashed, traceback = log.read_text(encoding="utf-8", errors="replace").rpartition(TRACEBACK)
    raised = next((line for line in traceback.splitlines() if line[:1].strip()), "")
    if crashed and raised:
        return f"A job of {rule} crashed with {raised[:300]}\n{log} has the traceback."
    return f"A job of {rule} ended without a message, as when it is killed for its memory or time. Its log is {log}."
