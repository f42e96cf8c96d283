"""A picture of the artefacts behind a table."""

from pathlib import Path

import networkx as nx
from matplotlib.figure import Figure

from likecase.core.files import atomic_write
from likecase.engine.artefacts.record import Record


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
