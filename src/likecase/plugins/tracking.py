"""Records the files that users' functions read, so that a change to one of them can outdate the result.

Python reports only what is opened through Python. A file that a compiled library opens itself, as HDF5 does, must be
listed under the entry's `reads`.
"""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

# These describe the machine, so they differ between the nodes of one cluster.
SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/share")
# Installed libraries and compiled modules, and the sign-ins that a download reads.
NOT_DATA = frozenset({"site-packages", "dist-packages", "__pycache__", ".netrc", "token", "stored_tokens"})


@dataclass
class _Block:
    files: set[str] = field(default_factory=set)
    left_out: set[Path] = field(default_factory=set)
    """Files and folders that are no data of the function's: those that it was handed, and those that it wrote."""


_blocks: list[_Block] = []
# For each call that is running, the paths that it has read and those that it has written.
_calls: list[tuple[set[Path], set[Path]]] = []


@contextmanager
def opened_files() -> Iterator[set[str]]:
    """Yields a set that gains the data files, and the modules from `sys.path`, that users' functions read meanwhile.

    A path is relative to the current folder if it lies under it.
    """
    ours = [Path(__file__).parents[1], Path("results").absolute(), Path("results").resolve()]
    pythons = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")]
    _blocks.append(block := _Block(left_out={*ours, *pythons, *map(Path, SYSTEM)}))
    try:
        yield block.files
    finally:
        _blocks.pop()


def read_so_far() -> set[str]:
    return set(_blocks[-1].files) if _blocks else set()


def leave_out(paths: Iterable[str]) -> None:
    """Names the images or models that a function is about to be handed. Its recipe covers those already."""
    if _blocks:
        _blocks[-1].left_out.update(map(_absolute, paths))


def note_read(paths: Iterable[str | Path]) -> None:
    """Adds files that a user's function has read, here or in a worker, unless they are no data of its own."""
    for path in map(_absolute, paths) if _blocks else ():
        if _blocks[-1].left_out.isdisjoint([path, *path.parents]) and NOT_DATA.isdisjoint(path.parts):
            # A file that was looked for in vain counts too, since it may appear.
            _blocks[-1].files.update([] if path.is_dir() else [_shown(path)])


@contextmanager
def watched(apart_from: Path) -> Iterator[None]:
    """Surrounds one call of a user's function. Outside `opened_files` it does nothing."""
    if not _blocks:
        yield
        return
    _listen()
    read, written, modules = set[Path](), set[Path](), set(sys.modules)
    _calls.append((read, written))
    try:
        yield
    finally:
        _calls.pop()
        _blocks[-1].left_out |= {apart_from, *written}
        _blocks[-1].files -= set(map(_shown, written))
        # A module that has been compiled before is imported without opening its source.
        new = (getattr(sys.modules[name], "__dict__", {}) for name in sys.modules.keys() - modules)
        frozen = f"{apart_from}{os.sep}"
        live = (own for own in new if not str(getattr(own.get("__loader__"), "path", "")).startswith(frozen))
        note_read([*read, *(own["__file__"] for own in live if isinstance(own.get("__file__"), str))])


@cache
def _listen() -> None:
    """Adds the hook once, since Python cannot remove one."""
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _calls and event in ("open", "os.rename", "sqlite3.connect"):
        path = arguments[event == "os.rename"]
        writes = event == "os.rename" or (event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        if isinstance(path, str | bytes | os.PathLike):
            _calls[-1][writes].add(_absolute(os.fsdecode(path)))


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
