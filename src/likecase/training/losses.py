"""The record of a training's loss, as a table and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from likecase.training.loss_plot import draw_losses

COLUMNS = ["step", "epoch", "split", "loss", "learning_rate"]


def write_losses(rows: Sequence[Sequence[Any]], out: Path) -> None:
    table = pd.DataFrame(rows, columns=COLUMNS)
    table.to_csv(out / "loss.csv", index=False)
    draw_losses(table, out / "loss.png")
