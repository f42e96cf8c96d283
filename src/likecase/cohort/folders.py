"""Finding a download's files, however deep the user's tools nested them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from likecase.core.errors import UserError

# wget puts MIMIC-CXR-JPG four folders down.
DEPTH = 4
# Hidden files, what macOS adds to a zip, and MIMIC's 65,000 patient folders.
SKIPPED = re.compile(r"\..*|__MACOSX|p\d\d")


def find_all(root: Path, pattern: str) -> Iterator[Path]:
    """What lies under `root` with a name that matches the regular expression, nearest first."""
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. Set the data set's `path` to the folder of its download.")
    name, level = re.compile(pattern, re.IGNORECASE), [root]
    for _ in range(DEPTH + 1):
        entries = [entry for folder in level for entry in _entries(folder)]
        yield from (Path(entry) for entry in entries if name.fullmatch(entry.name))
        level = [Path(entry) for entry in entries if entry.is_dir()]


def find(root: Path, pattern: str) -> Path | None:
    return next((path for path in find_all(root, pattern) if path.is_file()), None)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if not SKIPPED.fullmatch(entry.name)), key=lambda e: e.name)
    except PermissionError:
        return []
