"""The table that a run ends with."""

import sys
from pathlib import Path

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from likecase.core.terminal import printable
from likecase.scoring.tables.files import read_contrasts, terminal_notes, terminal_table
from likecase.scoring.tables.sweep import Sweep, read_sweep


def show_table(experiment: str) -> None:
    path = Path("results/metrics", f"{experiment}.csv")
    if path.exists():
        console, sweep = Console(width=None if sys.stdout.isatty() else 140), read_sweep(path)
        console.print(f"\n{experiment} ({path})", markup=False, highlight=False)
        contrasts = path.with_suffix("") / "contrasts.csv"
        console.print(_summary(sweep) if sweep.keys else terminal_table(sweep.metrics, read_contrasts(contrasts)))
        console.print(f"Further notes: {path.with_suffix('.md')}", markup=False, highlight=False)


def _summary(sweep: Sweep) -> Group:
    grid = sweep.grid()
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, min_width=70)
    labels = len(grid.header) - len(sweep.shown)
    for place, title in enumerate(grid.header):
        table.add_column(Text(printable(title)), justify="left" if 0 < place < labels else "right", overflow="fold")
    for row in (row for rows in grid.sections.values() for row in rows):
        table.add_row(*(Text.assemble(printable(cell.value), (f" {cell.interval}".rstrip(), "dim")) for cell in row))
    return Group(table, terminal_notes(sweep.table_notes()))
