"""A table's provenance in a form that is safe to publish. It lists what may leave, so a new setting stays behind."""

from collections.abc import Collection, Iterator
from pathlib import PurePath
from typing import Any

import pandas as pd

from likecase.config.base import Weights
from likecase.config.scoring import public_name
from likecase.core.files import FORMAT_VERSION
from likecase.engine.artefacts.reasons import without_sources
from likecase.provenance.trace import Table, as_cells

FIELDS = {
    *("rule", "folder", "fingerprint", "parents", "started", "seconds", "peak_memory_mb"),
    *("code", "libraries", "precision_used"),
}
MACHINE = ("python", "packages", "platform", "cpu", "threads", "memory_gb", "gpus", "slurm_job_id")
# Numbers and flags always leave. Text leaves only under these keys: choices, the config's own names, and hashes.
TEXTS = {
    *("kind", "precision", "architecture", "tower", "pooling", "text_pooling", "fit", "interpolation", "crop_offset"),
    *("format", "unit", "section", "views", "sets", "domain", "language"),
    *("split", "archive_split", "queries", "mentions"),
    *("exclude", "rank", "search", "prompt", "listing", "baseline", "tokenisation", "model_type", "repo_type"),
    *("name", "entry", "dataset", "archive", "scored", "searched", "system", "systems", "order", "metrics", "rows"),
    *("revision", "sha256", "content", "raw_files"),
}
# In an experiment of a config, these hold choices and names too.
CHOICES = {"encoder", "baselines", "generators", "regimes", "strategies", "controls", "subgroups", "method"}
CATALOGUES = ("datasets", "encoders", "generators", "strategies", "retrievers", "metrics")
# These may be paths, so only a hub id or the last name leaves.
MODELS = ("source", "model")
# These map a model's or a plug-in's own files to their hashes or, if asked for, their source.
FILES = ("hashes", "sources")


def export_table(table: Table, *, with_sources: bool = False) -> dict[str, Any]:
    """A table's lineage, from named fields only. File names are left out, since they may name a patient."""
    return {
        "format_version": FORMAT_VERSION,
        "experiment": table.experiment,
        "table": as_cells(_without_paths(table.rows)),
        "artefacts": [
            record.model_dump(include=FIELDS)
            | {
                "content": record.content,
                "settings": _public(record.settings if with_sources else without_sources(record.settings)),
                "opened": list(record.opened.values()),
                "kept": [kept.model_dump(include={"when", "code_digest", "libraries"}) for kept in record.kept],
                "model": {key: record.notes[key] for key in ("revision", "sha256") if record.notes.get(key)},
                "machine": {key: record.machine[key] for key in MACHINE},
            }
            for record in table.lineage()
        ],
    }


def export_config(config: dict[str, Any], name: str) -> dict[str, Any]:
    """One experiment of a resolved config, and the entries of the catalogues that it names."""
    experiment = config["experiments"][name]
    named = set(_words(experiment))
    entries = {kind: {key: own for key, own in config.get(kind, {}).items() if key in named} for kind in CATALOGUES}
    # Here a `split` is always a file, which a config may name by a relative path.
    entries["datasets"] = {key: dataset | {"split": None} for key, dataset in entries["datasets"].items()}
    return {**_public(entries), "experiments": {name: _public(experiment, texts=TEXTS | CHOICES)}}


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
    elif isinstance(value, str):
        yield value


def _without_paths(rows: pd.DataFrame) -> pd.DataFrame:
    """Replaces a swept value that may name a folder by its place in the list, as a point's name does."""
    for key in rows.columns[: list(rows.columns).index("system")]:
        places = {value: f"({place})" for place, value in enumerate(rows[key].unique(), 1) if "/" in str(value)}
        rows = rows.replace({key: places})
    return rows


def _public(value: Any, key: str = "", texts: Collection[str] = TEXTS) -> Any:
    """A setting as it may leave, with None for each text that may not."""
    if isinstance(value, list):
        return [_public(item, key, texts) for item in value]
    if isinstance(value, dict) and key in ("reads", "where"):
        # Files leave as their hashes, and a choice of rows as its columns, since it may be by patient number.
        return list(value.values() if key == "reads" else value)
    if isinstance(value, dict):
        return (
            value
            if key in FILES
            else {inner: _public(value[inner], inner.rpartition(".")[2], texts) for inner in value}
        )
    # A data set's `split` is a file, where a job's is a word.
    if not isinstance(value, str) or (key in texts and not PurePath(value).is_absolute()):
        return value
    if key == "function":
        return PurePath(value).name
    return public_name(Weights.model_construct(source=value)) if key in MODELS else None
