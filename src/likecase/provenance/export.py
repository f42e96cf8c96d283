"""A table's provenance in a form that is safe to publish, and a picture of its graph."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from likecase.artefacts.record import Record
from likecase.core.files import FORMAT_VERSION, atomic_write
from likecase.provenance.trace import Table

PUBLIC_MACHINE = ("python", "packages", "platform", "cpu", "threads", "memory_gb", "gpus", "slurm_job_id")
# Places on the user's machine or network.
PRIVATE_SETTINGS = ("path", "results_folder", "reports", "download_from")


def export(table: Table) -> dict[str, Any]:
    """Only named fields are taken. File names are left out too, since a file may be named after a patient."""
    return {
        "format_version": FORMAT_VERSION,
        "experiment": table.experiment,
        "table": table.rows.astype(object).where(table.rows.notna(), None).to_dict("records"),
        "artefacts": [
            record.model_dump(include={"rule", "folder", "fingerprint", "code", "parents", "started", "seconds"})
            | {
                "content": record.content,
                "settings": _public(record.settings),
                "model": {key: record.notes[key] for key in ("revision", "sha256") if record.notes.get(key)},
                "peak_memory_mb": record.peak_memory_mb,
                "machine": {key: record.machine[key] for key in PUBLIC_MACHINE},
            }
            for record in table.lineage()
        ],
    }


def _public(settings: dict[str, Any]) -> dict[str, Any]:
    public = {
        key: _public(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key not in PRIVATE_SETTINGS
    }
    if "hashes" in public:
        public["source"] = Path(str(public["source"])).name
    return public


def draw_graph(records: list[Record], path: Path) -> None:
    """One row for each step away from the raw data. `records` has parents before children."""
    depth: dict[str, int] = {}
    rows: dict[int, list[Record]] = {}
    for record in records:
        depth[record.folder] = 1 + max((depth.get(parent.folder, 0) for parent in record.parents.values()), default=0)
        rows.setdefault(depth[record.folder], []).append(record)
    place = {r.folder: ((i + 0.5) / len(row), -level) for level, row in rows.items() for i, r in enumerate(row)}
    figure = Figure(figsize=(max(8, 2.8 * max(map(len, rows.values()))), 1.1 * len(rows)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(-len(rows) - 0.5, -0.5))
    axes.set_axis_off()
    box = {"boxstyle": "round", "facecolor": "#eef3f8", "edgecolor": "#4a6b8a"}
    for record in records:
        label = f"{record.rule}\n{record.name}\n{record.fingerprint}"
        axes.text(*place[record.folder], label, ha="center", va="center", size=6.5, bbox=box)
        for parent in record.parents.values():
            if parent.folder in place:
                style = "--" if parent.pinned else "-"
                axes.plot(*zip(place[parent.folder], place[record.folder], strict=True), style, c="#9aa7b3", lw=0.7)
    with atomic_write(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:], dpi=130)
