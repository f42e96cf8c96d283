"""What `likecase run` shows in place of Snakemake's log: the plan, then a live display or one line for each job."""

import logging
import os
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from likecase.cli.status import job_line, summary
from likecase.cli.wording import first_few
from likecase.engine.progress.monitor import DISPLAY
from likecase.engine.progress.status import JobStatus, Status, duration

REASONS_SHOWN, RULES_NAMED, JOBS_SHOWN = 6, 4, 8
FIRST_SIGN_OF_LIFE, MOST_SILENCE = 60, 1800
"""In a log, a long job gets a line after this many seconds, and again whenever its time has doubled."""
IDLE = "Nothing to be done"
# The only remarks of Snakemake, below a warning, that are shown.
NEWS = ("Will exit after", "Terminating processes", "Creating conda", "In SLURM", "Adopting")
# Snakemake's ways of saying again that a job has failed.
ECHOES = re.compile(
    "CalledProcessError|^Cannot restore|At least one job did not complete|Exiting because a job execution failed"
    "|^--keep-incomplete mode"
)
# The SLURM plugin's doubts about what works: the user's default account, and a driver that is itself a job.
DOUBTS = re.compile("No (SLURM )?account (was )?given|Unable to guess SLURM account|You are running snakemake in a")


class Display(logging.Handler):
    """Shows a run. It is also the handler of what the driver logs, such as its progress in hashing raw files."""

    def __init__(self, console: Console, closing: ExitStack) -> None:
        super().__init__()
        self.console, self._closing, self._said = console, closing, set[str]()
        self._due: dict[str, float] = {}
        self._started, self._live = time.monotonic(), None
        if console.is_interactive:
            self._live = Live(
                Text("Planning..."), console=console, transient=True, refresh_per_second=2, redirect_stdout=False
            )
            closing.enter_context(self._live)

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
                    self.say(f"{time.strftime('%H:%M:%S')} running {job_line(job)}")
            return
        head = Table.grid(padding=(0, 1))
        head.add_row(ProgressBar(len(status.jobs), status.counts["done"], width=20), Text(summary(status)))
        lines = (Text(f"  {job_line(job)}", no_wrap=True, overflow="ellipsis") for job in running[:JOBS_SHOWN])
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

    def on_close(self, callback: Callable[[], None]) -> None:
        self._closing.callback(callback)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "likecase.core.progress":
            self.say(record.getMessage())
        elif self._live:
            self._live.update(Text(f"Planning: {record.getMessage()}"))
        elif self._is_due("", time.monotonic() - self._started):
            self.say(record.getMessage())

    def pass_on(self, record: logging.LogRecord) -> bool:
        """Shows what matters of a record of Snakemake, and keeps it from Snakemake's own handler for the terminal."""
        text, event = record.getMessage().strip(), str(getattr(record, "event", ""))
        if event == "job_error":
            # Only a cluster adds anything, such as that the job met its time limit.
            text = str(getattr(record, "rule_msg", None) or "")
        is_warning = text and record.levelno >= logging.WARNING
        if text.startswith(IDLE):
            self.say(f"{IDLE}.")
        elif text.startswith(NEWS) or (is_warning and not (ECHOES.search(text) or DOUBTS.match(text))):
            self.say(text, "yellow")
        return False

    def _is_due(self, key: str, seconds: float) -> bool:
        if due := seconds >= self._due.get(key, FIRST_SIGN_OF_LIFE):
            self._due[key] = seconds + min(seconds, MOST_SILENCE)
        return due


@contextmanager
def show_run() -> Iterator[None]:
    from snakemake.logging import logger

    def divert(_: logging.LogRecord) -> bool:
        # Snakemake makes its handlers anew as the run starts.
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(display.pass_on)
        return True

    with ExitStack() as closing:
        closing.enter_context(_without_stdout())
        display, ours = Display(Console(stderr=True, highlight=False), closing), logging.getLogger("likecase")
        closing.callback(DISPLAY.reset, DISPLAY.set(display))
        logger.addFilter(divert)
        closing.callback(logger.removeFilter, divert)
        ours.setLevel(logging.INFO)
        ours.addHandler(display)
        closing.callback(ours.removeHandler, display)
        yield


@contextmanager
def show_dry_run() -> Iterator[None]:
    """Drops Snakemake's list of jobs. The driver itself prints what would run, why and at what cost."""
    from snakemake.logging import logger

    def matters(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING or record.getMessage().startswith(IDLE)

    logger.addFilter(matters)
    try:
        yield
    finally:
        logger.removeFilter(matters)


@contextmanager
def _without_stdout() -> Iterator[None]:
    """Silences the standard output, to which each job copies its log. The monitor reads the logs themselves."""
    sys.stdout.flush()
    kept, nowhere = os.dup(1), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
        os.close(nowhere)


def _named(rules: Counter[str]) -> str:
    return first_few((rule if count == 1 else f"{rule} ({count})" for rule, count in rules.items()), RULES_NAMED)
