"""Why the Hugging Face hub did not serve a model, and what to do about it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.models.download import NO_ROOM, PROXY_SIGN_IN

BY_STATUS = {
    401: "the hub does not accept your token (HTTP 401). Run `hf auth login`, and check HF_TOKEN, which overrides it.",
    402: "your account has used up its download allowance on the hub (HTTP 402). Raise it there, or wait.",
    403: "access was refused (HTTP 403). In your token's settings on the hub, allow it to read gated repositories. "
    "If it may already, a proxy may be blocking the hub.",
    407: PROXY_SIGN_IN,
    429: "the hub is limiting your requests (HTTP 429). Wait a few minutes; `hf auth login` raises the limit.",
}


@contextmanager
def hub_errors(weights: Weights) -> Iterator[None]:
    """Turns the hub's refusals into messages that say what to do."""
    from huggingface_hub import errors

    try:
        yield
    except (OSError, RuntimeError, JSONDecodeError, errors.HTTPError, errors.HFValidationError) as error:
        raise unavailable(weights, _cause(error)) from error


def unavailable(weights: Weights, cause: str) -> UserError:
    remedy = "You can also set its `weights` to a local copy."
    return UserError(f"Cannot get the model {weights.source}: {cause} {remedy} {weights.advice}".strip())


def _cause(error: BaseException) -> str:
    """Explains an error or what caused it: the hub's client wraps most refusals in one that blames the connection."""
    from huggingface_hub import constants, errors

    if isinstance(error, errors.GatedRepoError):
        return "it is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
    if isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError | errors.HFValidationError):
        return "neither this machine nor the hub has it. Check the name and revision; if private, run `hf auth login`."
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "it is not in the cache, and HF_HUB_OFFLINE is set. Unset that and run `likecase run fetch`."
    if isinstance(error, JSONDecodeError):
        return "a web page came in place of the hub's answer, perhaps a proxy's. Check HTTPS_PROXY and HF_ENDPOINT."
    # By its words, since the Xet client's errors carry no number.
    if any(os.strerror(number) in str(error) for number in NO_ROOM):
        return f"the disk or quota of {constants.HF_HUB_CACHE} is full. Free some space, or set HF_HOME elsewhere."
    if isinstance(error, PermissionError):
        return f"you may not write to {error.filename or constants.HF_HUB_CACHE}. Set HF_HOME to a folder of your own."
    status = getattr(getattr(error, "response", None), "status_code", 0)
    if status >= 400:
        return BY_STATUS.get(status, f"the hub answered HTTP {status}. Try again later.")
    if error.__cause__:
        return _cause(error.__cause__)
    return f"the hub did not serve it ({type(error).__name__}). Run `likecase run fetch` where the hub is in reach."
