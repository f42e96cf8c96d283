"""Finding a model's files, and downloading them when they are not on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file

CHECKPOINTS = (".safetensors", ".bin", ".pth", ".pt", ".tar")


def locate(weights: Weights) -> Path:
    """The local folder of a hub repository, or the file or folder that `source` names."""
    if weights.is_local:
        path = Path(weights.source).expanduser().absolute()
        if not path.exists():
            raise UserError(f"The model {weights.source} does not exist. {weights.advice}".strip())
        return path
    return _download(weights) if weights.is_url else _snapshot(weights)


def model_files(path: Path) -> list[Path]:
    """The files of a local model, less what version control or a download tool keeps beside them."""
    inside = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [path] if path.is_file() else [f for f in inside if not any(p[0] == "." for p in f.relative_to(path).parts)]


def checkpoints_in(folder: Path, weights: Weights) -> tuple[list[Path], list[Path]]:
    """The folder's weights files: those that the entry means, and the rest. Unless `files` names some, it means all."""
    found = [file for file in model_files(folder) if file.suffix in CHECKPOINTS]
    named = [file for file in found if any(file.match(pattern) for pattern in weights.files)]
    chosen = weights.files != Weights(source="").files and any(name.endswith(CHECKPOINTS) for name in weights.files)
    meant = named if named or chosen else found
    return meant, [file for file in found if file not in meant]


def fetch(weights: Weights) -> dict[str, Any]:
    """Brings a model to this machine, and says exactly which one it is."""
    path = locate(weights)
    if weights.is_local:
        return {"weights": {"source": str(path)}}
    if weights.is_url:
        return {"weights": weights.model_dump(), "sha256": hash_file(path)}
    files = [file.relative_to(path).as_posix() for file in model_files(path)]
    return {"weights": weights.model_dump() | {"revision": path.name}, "files": files}


def locate_fetched(fetched: dict[str, Any]) -> Path:
    """The very files that `fetch` described. It needs the network only if they have left the cache since."""
    weights = Weights(**fetched["weights"])
    if weights.revision:
        from huggingface_hub import constants, file_download

        repository = file_download.repo_folder_name(repo_id=weights.source, repo_type=weights.repo_type)
        snapshot = Path(constants.HF_HUB_CACHE, repository, "snapshots", weights.revision)
        if all((snapshot / name).exists() for name in fetched["files"]):
            return snapshot
    path = locate(weights)
    if weights.is_url and hash_file(path) != fetched["sha256"]:
        raise UserError(
            f"{weights.source} is no longer the file that was fetched. Delete its folder in results/models."
        )
    return path


def _download(weights: Weights) -> Path:
    import pooch

    try:
        return Path(pooch.retrieve(weights.source, known_hash=None, path=pooch.os_cache("likecase"), progressbar=True))
    except OSError as error:
        raise _unavailable(weights, f"the download failed ({type(error).__name__}).") from error


def _snapshot(weights: Weights) -> Path:
    from huggingface_hub import snapshot_download

    place: dict[str, Any] = {"revision": weights.revision, "repo_type": weights.repo_type}
    with hub_errors(weights):
        return Path(snapshot_download(weights.source, allow_patterns=weights.files, **place))


@contextmanager
def hub_errors(weights: Weights) -> Iterator[None]:
    """Turns the hub's refusals into messages that say what to do."""
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        cause = "it is gated. Accept its terms on its Hugging Face page, then run `hf auth login`."
        raise _unavailable(weights, cause) from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError) as error:
        cause = "neither this machine nor the hub has it. Check the name and revision; if private, run `hf auth login`."
        raise _unavailable(weights, cause) from error
    except (OSError, errors.HTTPError) as error:
        cause = (
            f"the hub did not serve it ({type(error).__name__}). Run `likecase run fetch` where the hub is in reach."
        )
        raise _unavailable(weights, cause) from error


def _unavailable(weights: Weights, cause: str) -> UserError:
    remedy = "You can also set its `weights` to a local copy."
    return UserError(f"Cannot get the model {weights.source}: {cause} {remedy} {weights.advice}".strip())
