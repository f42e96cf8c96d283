"""What `likecase run` shows in place of Snakemake's log: the plan, then a live display or one line for each job."""

import logging
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from likecase.core.wording import duration, first_few
from likecase.engine.progress.status import JobStatus, Status

REASONS_SHOWN, RULES_NAMED, JOBS_SHOWN = 6, 4, 8
FIRST_SIGN_OF_LIFE, MOST_SILENCE = 60, 1800
"""In a log, a long job gets a line after this many seconds, and again whenever its time has doubled."""


class Display(logging.Handler):
    """Shows a run. It is also the handler of what the driver logs, such as its progress in hashing raw files."""

    def __init__(self, console: Console | None = None) -> None:
        super().__init__()
        self.console, self._said = console or Console(stderr=True, highlight=False), set[str]()
        self._due: dict[str, float] = {}
        self._started = time.monotonic()
        self._live: Live | None = None

    @contextmanager
    def shown(self, *, live: bool) -> Iterator[Self]:
        """Shows the run for the length of a block. With `live`, a terminal gets one display that is redrawn."""
        if live and self.console.is_interactive:
            self._live = Live(Text("Planning..."), console=self.console, transient=True, refresh_per_second=2)
        ours = logging.getLogger("likecase")
        ours.setLevel(logging.INFO)
        ours.addHandler(self)
        try:
            with self._live or nullcontext():
                yield self
        finally:
            ours.removeHandler(self)

    def say(self, line: str, style: str = "") -> None:
        # A closed terminal or a full disk under the output is no reason to end the run.
        with suppress(OSError):
            self.console.print(Text(line, style), soft_wrap=True)

    def show_plan(self, reasons: list[str], cost: list[str]) -> None:
        rules: dict[str, Counter[str]] = defaultdict(Counter)
        for line in reasons:
            job, _, whys = line.partition(": ")
            # Each rule would name other files of the code, and a changed input is told where it changed.
            own = [re.sub("^code changed in .*", "code changed", why) for why in whys.split("; ")]
            for why in [why for why in own if not why.startswith("its ")] or own:
                rules[why][job.partition(" ")[0]] += 1
        lines = [f"  {why}  [{_named(counts)}]" for why, counts in rules.items()]
        if len(lines) > REASONS_SHOWN:
            lines[REASONS_SHOWN:] = ["  ...and other reasons, which `likecase run -n` lists"]
        if lines:
            self.say("What will run, and why:")
        for line in (*lines, *cost):
            self.say(line)

    def show_status(self, status: Status) -> None:
        running = [job for job in status.jobs.values() if job.state == "running"]
        if not self._live:
            for job in running:
                if self._is_due(job.log, job.seconds):
                    self.say(f"{time.strftime('%H:%M:%S')} running {job.line}")
            return
        head = Table.grid(padding=(0, 1))
        head.add_row(ProgressBar(len(status.jobs), status.counts["done"], width=20), Text(status.summary))
        lines = (Text(f"  {job.line}", no_wrap=True, overflow="ellipsis") for job in running[:JOBS_SHOWN])
        self._live.update(Group(head, *lines))

    def show_message(self, job: JobStatus, text: str) -> None:
        # A sweep would repeat a warning for each of its points.
        if (line := f"  {job.label}: {text}") not in self._said:
            self._said.add(line)
            self.say(line, "yellow" if "warning" in text.lower() else "")

    def show_ending(self, job: JobStatus, status: Status) -> None:
        count = f"{time.strftime('%H:%M:%S')} [{status.counts['done']}/{len(status.jobs)}]"
        if job.state == "failed":
            self.say(f"{count} FAILED {job.label} ({job.log})", "red")
        elif not self._live:
            self.say(f"{count} {job.label} ({duration(job.seconds)})")

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "likecase.core.progress":
            self.say(record.getMessage())
        elif self._live:
            self._live.update(Text(f"Planning: {record.getMessage()}"))
        elif self._is_due("", time.monotonic() - self._started):
            self.say(record.getMessage())

    def _is_due(self, key: str, seconds: float) -> bool:
        if due := seconds >= self._due.get(key, FIRST_SIGN_OF_LIFE):
            self._due[key] = seconds + min(seconds, MOST_SILENCE)
        return due


def _named(rules: Counter[str]) -> str:
    return first_few((rule if count == 1 else f"{rule} ({count})" for rule, count in rules.items()), RULES_NAMED)
