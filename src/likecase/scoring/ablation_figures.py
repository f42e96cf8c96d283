"""CEMRAG's Figures 2 and 3, drawn from the ablation's table. Bars are 95% intervals."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

PANELS = {
    "precision": "Precision",
    "cosine": "Reconstruction cosine",
    "active-concepts": "Active concepts per image",
    "all-zero-share": "Share of all-zero solutions",
}
CONTROLS: dict[str, tuple[Literal["--", ":"], str]] = {
    "precision-commonest": ("--", "commonest concepts"),
    "precision-shuffled": (":", "shuffled images"),
}
FIGURE_3_COLUMNS = 3


def draw_figure_2(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(14, 4), layout="constrained")
    table = table[table["top"] == "all"]
    for axes, (metric, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        _draw_lines(axes, table, metric, "vocabulary_size", "lambda")
        axes.set(title=title, xlabel="Vocabulary size")
    _draw_legend(figure, [f"λ = {value:g}" for value in table["lambda"].unique()])
    figure.savefig(path, dpi=130)


def draw_figure_3(table: pd.DataFrame, path: Path) -> None:
    """The paper does not give this figure's lambda, so each has a panel."""
    table = table[table["top"] != "all"].astype({"top": int})
    panels = table.groupby("lambda")
    columns = min(FIGURE_3_COLUMNS, len(panels))
    lines = -(-len(panels) // columns)
    figure = Figure(figsize=(max(10, 4 * columns), 0.8 + 3.2 * lines), layout="constrained")
    for place, (lambda_, panel) in enumerate(panels, 1):
        axes = figure.add_subplot(lines, columns, place, sharey=figure.axes[0] if figure.axes else None)
        _draw_lines(axes, panel, "precision", "top", "vocabulary_size")
        axes.set(title=f"λ = {lambda_:g}", xlabel="Concepts named, τ", ylabel="Precision")
    _draw_legend(figure, [f"{size} bigrams" for size in table["vocabulary_size"].unique()])
    figure.savefig(path, dpi=130)


def _draw_lines(axes: Axes, table: pd.DataFrame, metric: str, x: str, series: str) -> None:
    for number, (_, rows) in enumerate(table.groupby(series)):
        colour = f"C{number}"
        line = rows[rows["metric"] == metric]
        axes.plot(line[x], line["value"], "o-", color=colour, markersize=4)
        axes.vlines(line[x], line["ci_low"], line["ci_high"], color=colour, alpha=0.5)
        if metric == "precision":
            for control, (style, _) in CONTROLS.items():
                line = rows[rows["metric"] == control]
                axes.plot(line[x], line["value"], style, marker=".", color=colour, linewidth=1, markersize=3)
    axes.set_xticks(np.unique(table[x]))
    axes.grid(alpha=0.2)


def _draw_legend(figure: Figure, labels: list[str]) -> None:
    handles = [Line2D([], [], color=f"C{number}", marker="o", label=label) for number, label in enumerate(labels)]
    handles += [Line2D([], [], color="grey", linestyle=style, label=label) for style, label in CONTROLS.values()]
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 8), frameon=False)
