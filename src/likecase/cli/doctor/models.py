"""Whether a planned model can be had and used. Of a model on the hub, only the config is read."""

from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import (
    HfApi,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    snapshot_download,
    try_to_load_from_cache,
)

from likecase.cli.doctor.finding import Verdict
from likecase.config.base import Weights
from likecase.config.servers import ServerGenerator
from likecase.core.errors import UserError
from likecase.generation.server.client import Server
from likecase.models.hub_errors import hub_errors
from likecase.models.preflight import Use, check_copy, check_files, check_libraries
from likecase.models.weights import locate


def check_model(weights: Weights, uses: Sequence[Use], fetched: bool) -> tuple[Verdict, str, int]:
    """A status, its reason and the bytes still to download. Raises `UserError` for what the model lacks."""
    check_libraries(weights, uses)
    if weights.is_url:
        return ("ok", "on this machine", 0) if fetched else ("note", "will be downloaded", 0)
    copy = locate(weights) if weights.is_local else _cached(weights)
    if copy and (weights.is_local or fetched):
        check_copy(weights, uses, copy)
        return "ok", "on this machine", 0
    with TemporaryDirectory() as folder:
        try:
            names, size = _look_on_hub(weights, Path(folder))
        except UserError:
            if not copy:
                raise
            check_copy(weights, uses, copy)
            return "note", "the hub does not serve it now, so the copy in its cache will be used", 0
        check_files(weights, uses, names, Path(folder, "config.json"))
    return "ok", f"the hub serves it ({size / 1e9:.1f} GB still to download)", size


def check_server(entry: ServerGenerator) -> tuple[Verdict, str]:
    """Whether it answers now, and lists the model. No prompt is sent."""
    try:
        with closing(Server(entry.model_copy(update={"wait_seconds": 0, "timeout_seconds": 10}))) as server:
            server.require_model(entry.model)
    except UserError as error:
        return "lacks", str(error)
    serves = f"{entry.url} serves {entry.model}"
    return ("ok", serves) if entry.is_loopback else ("note", f"{serves}, and will be sent patients' data")


def _cached(weights: Weights) -> Path | None:
    place: dict[str, Any] = {"revision": weights.revision, "repo_type": weights.repo_type}
    try:
        with hub_errors(weights):
            return Path(snapshot_download(weights.source, allow_patterns=weights.files, local_files_only=True, **place))
    except UserError:
        return None


def _look_on_hub(weights: Weights, folder: Path) -> tuple[list[str], int]:
    """The files that `files` allows, and the size of those not in the cache. Any config is left in `folder`."""
    place: dict[str, Any] = {"revision": weights.revision, "repo_type": weights.repo_type}
    with hub_errors(weights):
        files = HfApi().list_repo_files(weights.source, **place)
        wanted = [name for name in files if any(fnmatch(name, pattern) for pattern in weights.files)]
        absent = [name for name in wanted if not isinstance(try_to_load_from_cache(weights.source, name, **place), str)]
        if "config.json" in wanted:
            hf_hub_download(weights.source, "config.json", local_dir=folder, **place)
        # A gated repository lists its files to anyone; only asking for one shows whether it is open to this user.
        sizes = [get_hf_file_metadata(hf_hub_url(weights.source, name, **place)).size or 0 for name in absent]
    return wanted, sum(sizes)
