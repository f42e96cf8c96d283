"""Writing files so that they appear whole or not at all."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, and renames it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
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


def write_json(path: Path, value: Any) -> None:
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
