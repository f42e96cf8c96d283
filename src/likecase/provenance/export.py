"""A table's provenance in a form that is safe to publish, and a picture of its graph."""

from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
from matplotlib.figure import Figure

from likecase.artefacts.reasons import is_plugin, without_sources
from likecase.artefacts.record import Record
from likecase.core.files import FORMAT_VERSION, atomic_write
from likecase.provenance.trace import Table

CODE = ("code", "libraries", "precision_used", "kept")
PUBLIC_MACHINE = ("python", "packages", "platform", "cpu", "threads", "memory_gb", "gpus", "slurm_job_id")
# Places on the user's machine or network.
PRIVATE_SETTINGS = ("path", "results_folder", "reports", "download_from", "image_root", "file", "url", "points")


def export(table: Table, *, with_sources: bool = False) -> dict[str, Any]:
    """A table's lineage, from named fields only. File names are left out, since they may name a patient."""
    rows = _without_paths(table.rows)
    return {
        "format_version": FORMAT_VERSION,
        "experiment": table.experiment,
        "table": rows.astype(object).where(rows.notna(), None).to_dict("records"),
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
    """A swept value that may hold a folder stands as its place in the list, as it does in a point's name."""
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


def draw_graph(records: list[Record], path: Path) -> None:
    """Draws one row for each step away from the raw data. A pinned checkpoint's edge is dashed."""
    graph = nx.DiGraph()
    labels = {record.folder: f"{record.rule}\n{record.name}\n{record.fingerprint}" for record in records}
    graph.add_nodes_from(labels)
    links = ((parent, record) for record in records for parent in record.parents.values() if parent.folder in labels)
    graph.add_edges_from((parent.folder, record.folder, {"pinned": parent.pinned}) for parent, record in links)
    rows = dict(enumerate(reversed([sorted(row) for row in nx.topological_generations(graph)])))
    figure = Figure(figsize=(max(8, 2.8 * max(map(len, rows.values()))), 1.1 * len(rows)))
    nx.draw_networkx(
        graph,
        nx.multipartite_layout(graph, rows, align="horizontal"),
        ax=figure.add_axes((0, 0, 1, 1), frameon=False),
        labels=labels,
        font_size=6.5,
        node_size=0,
        bbox={"boxstyle": "round", "facecolor": "#eef3f8", "edgecolor": "#4a6b8a"},
        arrows=False,
        edge_color="#9aa7b3",
        style=["--" if pinned else "-" for *_, pinned in graph.edges(data="pinned")],
    )
    with atomic_write(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:], dpi=130)
