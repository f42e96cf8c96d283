"""Limits the requests that a server works on at once, to as many as it has room for."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    def __init__(self, limit: int) -> None:
        self._limit, self._running, self._changed = limit, 0, threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[int]:
        """Waits until another request may run, and yields the limit under which it started."""
        with self._changed:
            self._changed.wait_for(lambda: self._running < self._limit)
            self._running += 1
            limit = self._limit
        try:
            yield limit
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def lower(self, limit: int) -> bool:
        """Lowers the limit to this, and says whether it was higher."""
        with self._changed:
            was, self._limit = self._limit, min(self._limit, limit)
            return limit < was
