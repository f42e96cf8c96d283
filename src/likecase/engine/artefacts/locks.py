"""Locks that the system frees when their holder dies, however it dies, so that none is ever stale."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from likecase.core.errors import UserError
from likecase.core.locks import file_lock

log = logging.getLogger(__name__)


def take_results(results: Path) -> FileLock:
    """One driver at a time."""
    if not try_to_take(lock := lock_in(results, "driver")):
        raise UserError(f"Another run is working in {results.absolute()}. Wait for it, or stop it.")
    return lock


@contextmanager
def holding(results: Path, folder: str) -> Iterator[None]:
    """One job at a time for an artefact. A job can outlive its driver, and the next driver's job then waits for it."""
    if not try_to_take(lock := lock_in(results, folder.replace("/", "."))):
        log.info("Waiting for an earlier run's job, which is making %s", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def first_free_slot(results: Path, kind: str) -> Iterator[int]:
    """Holds the lowest number that no other job holds."""
    locks = (lock_in(results, f"{kind}-{number}") for number in count())
    number, lock = next((number, lock) for number, lock in enumerate(locks) if try_to_take(lock))
    try:
        yield number
    finally:
        lock.release()


def lock_in(results: Path, name: str) -> FileLock:
    return file_lock(results / ".locks" / f"{name}.lock")


def try_to_take(lock: FileLock) -> bool:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return False
    return True
