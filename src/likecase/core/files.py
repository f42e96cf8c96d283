"""Writing files so that they appear whole or not at all."""

import json
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from likecase.core.errors import UserError

FORMAT_VERSION = 1


@contextmanager
def atomic_write(path: Path, *, private: bool = False) -> Iterator[Path]:
    """Yields a temporary path beside `path`, and renames it into place if the block succeeds.

    Whatever holds patient data outside the results folder is `private`: only its owner can read it, from the start.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        if private:
            temporary.touch(mode=0o600)
        yield temporary
        sync(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Flushes a file to disk, since a rename could otherwise outlive a power cut that the content does not."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def restrict(folder: Path, *, group: bool) -> None:
    """Closes a folder, and so all that is in it, to everyone but its owner and, if asked, its group."""
    folder.mkdir(exist_ok=True)
    mode = folder.stat().st_mode & 0o7777
    if mode != (wanted := mode & ~0o007 | 0o050 if group else mode & ~0o077):
        folder.chmod(wanted)


def check_writable(folder: Path, remedy: str = "") -> None:
    """Refuses a folder that can be neither written in nor made, before the work that would be lost."""
    there = next(path for path in (folder, *folder.absolute().parents) if path.is_symlink() or path.exists())
    if not (there.is_dir() and os.access(there, os.W_OK)):
        raise UserError(f"Cannot write into {folder}: {there} is no folder that you may write in. {remedy}".strip())


def let_group_read() -> None:
    """Lets the owner's group read the files and enter the folders that this process makes from now on."""
    os.umask(os.umask(0) & ~(stat.S_IRGRP | stat.S_IXGRP))


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
