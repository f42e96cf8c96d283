"""Draws a training's loss. No result depends on the picture, so this file is not part of any artefact's code."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure


def draw_losses(table: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for name, part in table.groupby("split"):
        axes.plot(part["step"], part["loss"], "o-" if name == "val" or len(part) == 1 else "-", label=name)
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(path, dpi=120)
