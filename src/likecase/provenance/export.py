"""A table's provenance in a form that is safe to publish."""

from pathlib import Path
from typing import Any

import pandas as pd

from likecase.core.files import FORMAT_VERSION
from likecase.engine.artefacts.reasons import is_plugin, without_sources
from likecase.provenance.trace import Table, as_cells

CODE = ("code", "libraries", "precision_used", "kept")
PUBLIC_MACHINE = ("python", "packages", "platform", "cpu", "threads", "memory_gb", "gpus", "slurm_job_id")
# Places on the user's machine or network.
PRIVATE_SETTINGS = ("path", "results_folder", "reports", "download_from", "image_root", "file", "url", "points")


def export_table(table: Table, *, with_sources: bool = False) -> dict[str, Any]:
    """A table's lineage, from named fields only. File names are left out, since they may name a patient."""
    return {
        "format_version": FORMAT_VERSION,
        "experiment": table.experiment,
        "table": as_cells(_without_paths(table.rows)),
        "artefacts": [
            record.model_dump(include={"rule", "folder", "fingerprint", "parents", "started", "seconds", *CODE})
            | {
                "content": record.content,
                "settings": _public(record.settings if with_sources else without_sources(record.settings)),
                "model": {key: record.notes[key] for key in ("revision", "sha256") if record.notes.get(key)},
                "peak_memory_mb": record.peak_memory_mb,
                "machine": {key: record.machine[key] for key in PUBLIC_MACHINE},
            }
            for record in table.lineage()
        ],
    }


def _without_paths(rows: pd.DataFrame) -> pd.DataFrame:
    """Replaces a swept value that may name a folder by its place in the list, as a point's name does."""
    for key in rows.columns[: list(rows.columns).index("system")]:
        places = {value: f"({place})" for place, value in enumerate(rows[key].unique(), 1) if "/" in str(value)}
        rows = rows.replace({key: places})
    return rows


def _public(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return [_public(item) for item in settings] if isinstance(settings, list) else settings
    public = {key: _public(value) for key, value in settings.items() if key not in PRIVATE_SETTINGS}
    if "hashes" in public:
        public["source"] = Path(str(public["source"])).name
    if isinstance(public.get("where"), dict):
        # The rows may be chosen by their patients.
        public["where"] = list(public["where"])
    if is_plugin(public):
        public |= {"function": Path(public["function"]).name, "reads": list(public.get("reads", {}).values())}
    return public
