"""Checks of data, models and disk. They download nothing and queue nothing."""

import shutil
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal, NamedTuple

from likecase.artefacts.driver import load_stages
from likecase.artefacts.record import RESULTS, Record
from likecase.artefacts.run import Run
from likecase.artefacts.sources import UNPACKED
from likecase.cohort.sources import raw_files, read_candidates
from likecase.config.base import Weights
from likecase.config.root import Config
from likecase.core.errors import UserError
from likecase.models.hub_errors import hub_errors
from likecase.models.weights import locate

LEAST_FREE_GB = 2


class Finding(NamedTuple):
    status: Literal["ok", "note", "lacks"]
    subject: str
    detail: str


def check_config(config: Config) -> Iterator[Finding]:
    run = Run(load_stages(), config, real=False, walk=False)
    for name in run.root.datasets:
        yield _check_data(config, name)
    to_download = 0
    for spec in (run.planner.plan.jobs[folder] for folder in run.jobs_of(["fetch"])):
        if spec.rule == "fetch_model":
            finding, size = _check_model(spec, fetched=spec.folder not in run.planner.pending)
            to_download += size
            yield finding
        elif spec.rule == "fetch_environment":
            yield Finding("note", "clinical environment", "`likecase run fetch` builds it once, in about 6 GB")
    yield from _check_disks(to_download)


def _check_data(config: Config, name: str) -> Finding:
    dataset, subject = config.datasets[name], f"datasets.{name}"
    if dataset.path is None:
        return Finding("ok", subject, "will be drawn" if dataset.phantoms else "will be downloaded from Open-i")
    try:
        files = raw_files(dataset, Path(dataset.path), UNPACKED)
        if dataset.format == "table":
            read_candidates(dataset, Path(dataset.path), UNPACKED, workers=4)
    except UserError as error:
        return Finding("lacks", subject, str(error))
    # A sample is enough to tell a wrong path from a few absent files, and is quick on a network file system.
    sample = files[:: 1 + len(files) // 1000]
    absent = [path for path in sample if not path.exists()]
    if absent:
        share = len(absent) / len(sample)
        status: Literal["lacks", "note"] = "lacks" if share > dataset.max_bad_images else "note"
        return Finding(status, subject, f"{share:.0%} of the files that it names are absent, such as {absent[0]}")
    return Finding("ok", subject, f"{len(files):,} files under {dataset.path}")


def _check_model(spec: Record, fetched: bool) -> tuple[Finding, int]:
    weights = Weights(**{k: v for k, v in spec.settings.items() if k != "hashes"}, advice=spec.context["advice"])
    try:
        if weights.is_local:
            locate(weights)
        if weights.is_local or fetched:
            return Finding("ok", weights.source, "on this machine"), 0
        if weights.is_url:
            return Finding("note", weights.source, "will be downloaded"), 0
        size = _size_on_hub(weights)
    except UserError as error:
        if _is_cached(weights):
            return Finding("note", weights.source, "the hub does not answer, so the copy in its cache will be used"), 0
        return Finding("lacks", weights.source, str(error)), 0
    return Finding("ok", weights.source, f"the hub serves it ({size / 1e9:.1f} GB still to download)"), size


def _is_cached(weights: Weights) -> bool:
    from huggingface_hub import snapshot_download

    place: dict[str, Any] = {"revision": weights.revision, "repo_type": weights.repo_type}
    try:
        with hub_errors(weights):
            snapshot_download(weights.source, allow_patterns=weights.files, local_files_only=True, **place)
    except UserError:
        return False
    return True


def _size_on_hub(weights: Weights) -> int:
    from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    place: dict[str, Any] = {"revision": weights.revision, "repo_type": weights.repo_type}
    with hub_errors(weights):
        files = HfApi().list_repo_files(weights.source, **place)
        wanted = [name for name in files if any(fnmatch(name, pattern) for pattern in weights.files)]
        absent = [name for name in wanted if not isinstance(try_to_load_from_cache(weights.source, name, **place), str)]
        # A gated repository lists its files to anyone; only asking for one shows whether it is open to this user.
        return sum(get_hf_file_metadata(hf_hub_url(weights.source, name, **place)).size or 0 for name in absent)


def _check_disks(to_download: int) -> Iterator[Finding]:
    from huggingface_hub.constants import HF_HUB_CACHE

    for path, needed_gb in ((RESULTS.absolute(), LEAST_FREE_GB), (Path(HF_HUB_CACHE), to_download / 1e9)):
        free_gb = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free / 1e9
        if free_gb < needed_gb:
            yield Finding("lacks", f"disk of {path}", f"{free_gb:.1f} GB free, of at least {needed_gb:.1f} needed")
        else:
            yield Finding("ok", f"disk of {path}", f"{free_gb:.0f} GB free")
