"""Words a function's exception so that patient text can be kept out of the logs."""

import importlib
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from likecase.core.errors import UserError

# Python words these from names in the code, never from its data.
QUOTE_NO_DATA = (ImportError, ModuleNotFoundError, NameError, UnboundLocalError, ZeroDivisionError, RecursionError)
HIDDEN_FRAMES = (str(Path(__file__).parent), str(Path(importlib.__file__).parent), "<frozen")


def failure(function: str, error: BaseException, folders: Mapping[str, str]) -> UserError:
    """Returns the error with its frames and type, and with each message that may quote a report marked as private.

    `folders` gives the user's own folder for each frozen one.
    """
    tracebacks, private = [], []
    for link in reversed(list(_chain(error))):
        frames = [f for f in traceback.extract_tb(link.__traceback__) if not f.filename.startswith(HIDDEN_FRAMES)]
        shown, message = "".join(traceback.format_list(frames)), f": {link}" if str(link) else ""
        for frozen, own in folders.items():
            shown = shown.replace(frozen, own)
        tracebacks.append(f"{shown}{type(link).__name__}{message}")
        # A TypeError that has no frame of the function's says that its parameters do not fit the call.
        if message and not (type(link) in QUOTE_NO_DATA or (type(link) is TypeError and not frames)):
            private.append(message)
    whole = "\nThat led to:\n".join(tracebacks)
    # One message may hold another, and could no longer be found once that was taken out.
    return UserError(f"`{function}` failed:\n{whole}", private=sorted(private, key=len, reverse=True))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yields the error, and then each earlier one that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Surrounds the loading of a model. No report has been read yet, so its errors may be shown."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n\n")[0][:400]
        raise UserError(f"Cannot load {model} ({type(error).__name__}: {cause}).") from error
