"""A picture of the artefacts behind a table, in Graphviz's language."""

import shutil
import subprocess
from pathlib import Path

from likecase.core.errors import UserError
from likecase.core.files import write_text
from likecase.engine.artefacts.record import Record


def draw_graph(records: list[Record], path: Path) -> None:
    """Writes a .dot file, or has Graphviz draw a picture of it. A pinned checkpoint's edge is dashed."""
    lines = ["digraph {", "node [shape=box, style=rounded, fontsize=10]"]
    for record in records:
        lines.append(rf'"{record.folder}" [label="{record.rule}\n{record.name}\n{record.fingerprint}"]')
        styles = {parent.folder: "dashed" if parent.pinned else "solid" for parent in record.parents.values()}
        lines += [f'"{folder}" -> "{record.folder}" [style={style}]' for folder, style in styles.items()]
    graph = "\n".join([*lines, "}\n"])
    if path.suffix == ".dot":
        write_text(path, graph)
    elif shutil.which("dot"):
        subprocess.run(["dot", f"-T{path.suffix[1:]}", f"-o{path}"], input=graph, text=True, check=True)
    else:
        raise UserError(f"Drawing {path} needs Graphviz's `dot`. Install it, or name a .dot file.")
