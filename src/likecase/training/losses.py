"""The record of a training's loss, as a table and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

COLUMNS = ["step", "epoch", "split", "loss", "learning_rate"]


def write_losses(rows: Sequence[Sequence[Any]], out: Path) -> None:
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.to_csv(out / "loss.csv", index=False)
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    for name, part in table.groupby("split"):
        axes.plot(part["step"], part["loss"], "o-" if name == "val" or len(part) == 1 else "-", label=name)
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(out / "loss.png", dpi=120)
