"""Phrases that many messages share."""

from collections.abc import Iterable
from datetime import datetime


def first_few(names: Iterable[object], most: int = 3, separator: str = ", ") -> str:
    """Lists the first distinct names, each cut to a length that a message can hold, and counts the rest."""
    distinct = list(dict.fromkeys(names))
    shown = separator.join(str(name)[:120] for name in distinct[:most])
    return f"{shown} and {len(distinct) - most:,} more" if len(distinct) > most else shown


def local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 100 * 60 else f"{seconds / 3600:.1f} h"
