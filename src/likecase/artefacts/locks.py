"""Locks that the system frees when their holder dies, however it dies, so that none is ever stale."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from likecase.core.errors import UserError

log = logging.getLogger(__name__)


def take_results(results: Path) -> FileLock:
    """One driver at a time."""
    lock = FileLock(results / ".locks/driver.lock", thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another run is working in {results.absolute()}. Wait for it, or stop it.") from None
    return lock


@contextmanager
def holding(results: Path, folder: str) -> Iterator[None]:
    """One job at a time for an artefact. A job can outlive its driver, and the next driver's job then waits for it."""
    lock = FileLock(results / ".locks" / f"{folder.replace('/', '.')}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for an earlier run's job, which is making %s", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
