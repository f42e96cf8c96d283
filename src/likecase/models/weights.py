"""Finding a model's files, and downloading them when they are not on this machine."""

import re
from pathlib import Path
from typing import Any

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from likecase.models.download import default_cache, download
from likecase.models.hub_errors import hub_errors, unavailable

CHECKPOINTS = (".safetensors", ".bin", ".pth", ".pt", ".tar")
_IN_HUB_CACHE = re.compile(r"/(?:model|space)s--([^/]+)/snapshots/")


def locate(weights: Weights) -> Path:
    """The local folder of a hub repository, or the file or folder that `source` names."""
    if weights.is_local:
        path = Path(weights.source).expanduser().absolute()
        if not path.exists():
            raise UserError(f"The model {weights.source} does not exist. {weights.advice}".strip())
        checkpoints = checkpoints_in(path, weights)[0]
        if checkpoints and all(map(_is_lfs_pointer, checkpoints)):
            raise UserError(f"The model {weights.source} holds pointers in place of weights. Run `git lfs pull` there.")
        return path
    return _download(weights) if weights.is_url else _snapshot(weights)


def locate_in_any_format(weights: Weights) -> Path:
    """Like `locate`, but a hub model without safetensors gets its `.bin` files there, unless `files` is set."""
    path, usual = locate(weights), Weights(source="").files
    if weights.is_local or weights.is_url or weights.files != usual or checkpoints_in(path, weights)[0]:
        return path
    return _snapshot(weights.model_copy(update={"files": [*usual, "pytorch_model*.bin"]}))


def public_name(weights: Weights) -> str:
    """What a file that may be shared calls a model: its hub id, or else its last name, which tells of no machine."""
    if cached := _IN_HUB_CACHE.search(weights.source):
        return cached[1].replace("--", "/")
    return Path(weights.source).name if weights.is_local or weights.is_url else weights.source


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


def _is_lfs_pointer(file: Path) -> bool:
    """Whether this is what a clone made without Git LFS has in place of a large file."""
    return file.stat().st_size < 1024 and file.read_bytes().startswith(b"version https://git-lfs")


def _download(weights: Weights) -> Path:
    from pooch.utils import unique_file_name

    try:
        return download(weights.source, default_cache() / unique_file_name(weights.source))
    except UserError as error:
        raise unavailable(weights, f"{error} LIKECASE_CACHE sets where downloads are kept.") from error


def _snapshot(weights: Weights) -> Path:
    from huggingface_hub import snapshot_download

    place: dict[str, Any] = {"revision": weights.revision, "repo_type": weights.repo_type}
    with hub_errors(weights):
        return Path(snapshot_download(weights.source, allow_patterns=weights.files, **place))
