"""Lets a training choose the moment at which a signal stops it, so that it can save first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from likecase.core.errors import UserError


class Stopped(UserError):
    def __init__(self) -> None:
        super().__init__("The training was told to stop. Run the same command again: it goes on from its last step.")


@contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Yields an event that SIGTERM and SIGINT set, in place of ending the process."""
    asked = threading.Event()
    numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: asked.set()) for number in numbers}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
