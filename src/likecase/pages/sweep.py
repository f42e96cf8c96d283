"""A sweep's page: the summary over seeds, its plot, and each point's own table."""

from collections.abc import Mapping
from pathlib import Path

from likecase.core.files import FORMAT_VERSION, write_json
from likecase.pages.index import SUMMARY
from likecase.pages.markup import data_url, write_page
from likecase.pages.scores import describe_scores
from likecase.scoring.tables.sweep import read_sweep


def write_sweep_page(name: str, datasets: list[str], folder: Path, points: Mapping[str, Path], out: Path) -> None:
    """`folder` is what `gather_sweep` wrote, and `points` has the folder of each point's tables."""
    sweep = read_sweep(folder / "metrics.csv")
    summary = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "synthetic": bool(sweep.ours["synthetic"].any()),
        "datasets": datasets,
        "cases": int(sweep.ours["n"].max()),
        "systems": sweep.ours["system"].nunique(),
        "plots": [],
        "notes": [f"A sweep over {', '.join(sweep.keys)}, with {len(points)} points."],
        "sweep": data_url((folder / "sweep.png").read_bytes(), "png"),
    }
    write_json(out / SUMMARY, summary)
    write_page(
        out / "index.html",
        "sweep.html",
        title=name,
        synthetic=summary["synthetic"],
        summary=summary,
        grid=sweep.grid(),
        notes=sweep.table_notes(),
        points={point: describe_scores(tables) for point, tables in points.items()},
    )
