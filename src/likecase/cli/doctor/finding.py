"""What each check returns."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    status: Literal["ok", "note", "lacks"]
    subject: str
    detail: str
