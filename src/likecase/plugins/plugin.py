"""A function that the config names, as `FILE.py:NAME` for a user's own or as `likecase.MODULE:NAME` for ours."""

import ast
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from traceback import format_exception_only
from typing import Any

from pydantic import BaseModel

from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from likecase.plugins.imports import imported_files
from likecase.plugins.loader import file_of, load


class Plugin(BaseModel):
    """A function with its source, so that a recipe covers it and a later job or `draft` runs it as it was planned."""

    function: str
    sources: dict[str, str] = {}
    """The user's file and the modules that it imports beside it, by their paths from its folder."""
    reads: dict[str, str] = {}
    """The hashes of the data files that the config lists for it."""

    @classmethod
    def read(cls, function: str, reads: Iterable[str] = ()) -> "Plugin":
        """Reads the source as it is now, and runs none of it."""
        file, sources = file_of(function), dict[str, str]()
        waiting = [file.name] if file.suffix == ".py" else []
        try:
            for relative in waiting:
                sources[relative] = decode_source((file.parent / relative).read_bytes())
                imported = imported_files(ast.parse(sources[relative], file.parent / relative), relative)
                waiting += sorted({other for other in imported if (file.parent / other).is_file()} - set(waiting))
            return cls(function=function, sources=sources, reads={path: _hash(path) for path in reads})
        except OSError as error:
            raise UserError(f"Cannot read {error.filename} for `{function}`: {error.strerror}.") from error
        except (SyntaxError, ValueError) as error:
            cause = "".join(format_exception_only(error)).rstrip()
            raise UserError(f"`{function}` is not valid Python:\n{cause}") from error

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Calls the function in this process. Its module is imported once, so it may keep a model between calls."""
        return self._loaded(*arguments, **options)

    def check_reads(self) -> None:
        """Refuses to go on if a listed data file is no longer as it was planned."""
        if changed := [path for path, planned in self.reads.items() if _hash(path) != planned]:
            raise UserError(f"{changed[0]} has changed since `{self.function}` was planned. Run the workflow again.")

    @cached_property
    def _loaded(self) -> Callable[..., Any]:
        self.check_reads()
        return load(self.function, self.sources)


def _hash(path: str) -> str:
    return hash_file(Path(path).expanduser())
