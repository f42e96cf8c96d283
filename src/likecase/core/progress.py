"""Progress as plain log lines, which read the same in a terminal and in a cluster's log file."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 20


class Progress:
    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self.started = self.shown = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.done += count
        now = time.monotonic()
        if self.done and now - self.shown >= SECONDS_BETWEEN_LINES:
            self.shown = now
            left = timedelta(seconds=round((now - self.started) * (self.total - self.done) / self.done))
            log.info("%s: %s of %s, %s left", self.what, f"{self.done:,}", f"{self.total:,}", left)
