"""Finding a model's files, and downloading them when they are not on this machine."""

from pathlib import Path

from likecase.config.base import Weights
from likecase.errors import UserError


def locate(weights: Weights) -> Path:
    """The local folder of a hub repository, or the file or folder that `source` names."""
    if weights.is_local:
        path = Path(weights.source).expanduser().absolute()
        if not path.exists():
            raise UserError(f"The model {weights.source} does not exist. {weights.advice}".strip())
        return path
    return _download(weights) if weights.is_url else _snapshot(weights)


def _download(weights: Weights) -> Path:
    import pooch

    try:
        return Path(pooch.retrieve(weights.source, known_hash=None, path=pooch.os_cache("likecase"), progressbar=True))
    except OSError as error:
        raise _unavailable(weights, f"the download failed ({type(error).__name__}).") from error


def _snapshot(weights: Weights) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(
            snapshot_download(
                weights.source, revision=weights.revision, repo_type=weights.repo_type, allow_patterns=weights.files
            )
        )
    except errors.GatedRepoError as error:
        cause = "it is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
        raise _unavailable(weights, cause) from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        cause = "neither this machine nor the hub has it. Check the name and revision; if private, run `hf auth login`."
        raise _unavailable(weights, cause) from error
    except (OSError, errors.HfHubHTTPError) as error:
        cause = f"the hub did not serve it ({type(error).__name__}). Run `likecase run fetch` where the hub is in reach."
        raise _unavailable(weights, cause) from error


def _unavailable(weights: Weights, cause: str) -> UserError:
    remedy = "You can also set its `weights` to a local copy."
    return UserError(f"Cannot get the model {weights.source}: {cause} {remedy} {weights.advice}".strip())
