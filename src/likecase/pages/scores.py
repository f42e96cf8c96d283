"""An experiment's scores, laid out for a page: its tables, and an interval plot for each metric."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from matplotlib.ticker import MaxNLocator

from likecase.config.experiment import Baseline
from likecase.scoring.tables.columns import PUBLISHED, headline, score_titles
from likecase.scoring.tables.files import read_contrasts, read_metrics
from likecase.scoring.tables.layout import Cell, grids, marked_cell
from likecase.scoring.tables.notes import table_notes
from likecase.scoring.tables.ranking import marks, row_numbers
from likecase.scoring.tables.system_names import parse_system


def describe_scores(folder: Path) -> dict[str, Any]:
    metrics = read_metrics(folder / "metrics.csv")
    contrasts = read_contrasts(folder / "contrasts.csv")
    plots, main = list(interval_plots(metrics, contrasts)), headline(metrics["metric"])
    return {
        "tables": grids(metrics, contrasts),
        "notes": (notes := table_notes(metrics, contrasts)).in_view,
        "further": notes.further,
        "headline": [plot for plot in plots if plot["metric"] in main],
        "others": [plot for plot in plots if plot["metric"] not in main],
    }


def interval_plots(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """One plot for each metric and protocol. Its axis includes zero, so that a small difference looks small."""
    ours = metrics[metrics["protocol"] != PUBLISHED].dropna(subset="value")
    numbers, found = row_numbers(metrics), marks(metrics, contrasts)
    ours = ours.assign(number=ours["system"].map(numbers)).sort_values("number", kind="stable")
    several = ours["protocol"].nunique() > 1
    for metric, title in score_titles(ours["metric"], spelt_out=True).items():
        scored = ours[ours["metric"] == metric]
        if scored.empty:
            continue
        bounds = scored[["value", "ci_low", "ci_high"]]
        least, most = min(0, bounds.min().min()), max(0.01, bounds.max().max())
        ticks = MaxNLocator(3).tick_values(least, most)
        # The axis of a fraction stops at 1.
        start, end = (max(-1, ticks[0]), min(1, ticks[-1])) if -1 <= least <= most <= 1 else (ticks[0], ticks[-1])
        for protocol, rows in scored.groupby("protocol", sort=False):
            yield {
                "metric": metric,
                "title": f"{title}, {protocol}" if several else title,
                "axis": [f"{start + 0:g}", f"{end:g}"],
                "rows": [_row(row, marked_cell(row, found), start, end) for row in rows.to_dict("records")],
            }


def _row(row: dict[Any, Any], cell: Cell, start: float, end: float) -> dict[str, Any]:
    """One system's mark in a plot, with its places as percentages of the axis."""
    value, low, high = (
        round(100 * ((row["value"] if pd.isna(row[name]) else row[name]) - start) / (end - start), 2)
        for name in ("value", "ci_low", "ci_high")
    )
    texts = {"system": row["system"], "number": row["number"], **cell._asdict()}
    name = parse_system(row["system"])
    is_baseline = not name.regime and name.method in get_args(Baseline)
    return texts | {"at": value, "low": low, "high": high, "baseline": is_baseline}
