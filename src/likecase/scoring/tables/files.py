"""Scores as files, and as a table for the terminal."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from likecase import NOTICE
from likecase.core.files import atomic_write
from likecase.core.spreadsheets import csv_text
from likecase.core.terminal import printable
from likecase.scoring.tables.columns import descriptive, headline, score_titles, spares, title
from likecase.scoring.tables.layout import Cell, Grid, format_cell, grids, marked_cell
from likecase.scoring.tables.markup import latex, markdown
from likecase.scoring.tables.notes import Notes, table_notes
from likecase.scoring.tables.ranking import marks, row_numbers

RAISED = str.maketrans("0123456789,", "⁰¹²³⁴⁵⁶⁷⁸⁹˒")
WIDE_COLUMNS, MOST_COLUMNS = 4, 6
WRITTEN = ("metrics.csv", "contrasts.csv", "labels.csv")
NUMBER_COLUMNS = ["value", "ci_low", "ci_high", "n", "groups"]


@dataclass(frozen=True)
class Scores:
    metrics: pd.DataFrame
    contrasts: pd.DataFrame
    labels: pd.DataFrame
    """Empty where no labels were scored."""


def write_tables(scores: Scores, out: Path) -> None:
    tables = {"metrics": scores.metrics, "contrasts": scores.contrasts}
    if not scores.labels.empty:
        tables["labels"] = scores.labels
    write_files(tables, grids(scores.metrics, scores.contrasts), table_notes(scores.metrics, scores.contrasts), out)


def write_files(tables: Mapping[str, pd.DataFrame], laid_out: Sequence[Grid], notes: Notes, out: Path) -> None:
    """Writes each table as CSV, and the grids with their notes as Markdown and LaTeX."""
    in_view = [*notes.in_view, NOTICE]
    texts = {
        "metrics.md": markdown(laid_out, in_view, notes.further),
        "metrics.tex": latex(laid_out, in_view, notes.further),
    }
    for name, table in tables.items():
        texts[f"{name}.csv"] = csv_text(table)
    for name, text in texts.items():
        with atomic_write(out / name) as temporary:
            temporary.write_text(text, encoding="utf-8")


def read_metrics(path: Path) -> pd.DataFrame:
    """A metrics.csv, in which a system called `007` or `NA` keeps its name."""
    missing = {column: [""] for column in NUMBER_COLUMNS}
    names = dict.fromkeys(["system", "protocol", "metric"], str)
    metrics = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=missing)
    # Tables from before this column have one such metric.
    return metrics.assign(lower_is_better=metrics.get("lower_is_better", metrics["metric"] == "unsupported-share"))


def read_contrasts(path: Path) -> pd.DataFrame:
    """A contrasts.csv, with its names kept in the same way."""
    missing = {column: [""] for column in ("difference", "ci_low", "ci_high", "p", "p_holm")}
    names = dict.fromkeys(["system", "baseline", "protocol", "metric"], str)
    return pd.read_csv(path, dtype=names, keep_default_na=False, na_values=missing)


def read_subgroups(path: Path) -> pd.DataFrame:
    """A subgroups.csv or subgroup_tests.csv, with its names and levels kept in the same way."""
    missing = {column: [""] for column in (*NUMBER_COLUMNS, "lead", "other_lead", "difference", "p", "p_holm")}
    names = dict.fromkeys(["subgroup", "level", "other_level", "system", "baseline", "protocol", "metric"], str)
    table = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=missing)
    return table.replace(r"^'(?=\s*[=+\-@])", "", regex=True)


def print_tables(scores: Scores, as_json: bool) -> None:
    if as_json:
        print(scores.metrics.to_json(orient="records", indent=1, double_precision=12))
    else:
        Console().print(terminal_table(scores.metrics, scores.contrasts))
        Console().print("Further notes are in metrics.md, which --out DIR writes.", highlight=False)
        if len(scores.contrasts):
            Console().print(contrast_table(scores.contrasts))


def terminal_table(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> Group:
    """The main scores with their marks, in as many tables as fit a terminal, and the notes that every reader needs."""
    scored, main = set(metrics["metric"]), {*headline(metrics["metric"]), *descriptive()}
    titled = [metric for metric in score_titles(metrics["metric"]) if metric in scored]
    room = max(0, WIDE_COLUMNS - len(main.intersection(titled)))
    main.update([metric for metric in spares() if metric in scored][:room])
    shown = [metric for metric in titled if metric in main]
    parts = np.array_split(shown, math.ceil(len(shown) / MOST_COLUMNS) or 1)
    tables = [_terminal_part(metrics, contrasts, part.tolist()) for part in parts]
    return Group(*tables, terminal_notes(table_notes(metrics, contrasts)))


def terminal_notes(notes: Notes) -> Group:
    return Group(*map(_plain, notes.key), *(Text(printable(warning), "yellow") for warning in notes.warnings))


def _terminal_part(metrics: pd.DataFrame, contrasts: pd.DataFrame, shown: list[str]) -> Table:
    numbers, found = row_numbers(metrics), marks(metrics, contrasts)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, min_width=70)
    table.add_column("#", justify="right")
    table.add_column("System", overflow="fold")
    for metric in shown:
        table.add_column(title(metric).replace(" ", "\n", 1), justify="right", overflow="fold")
    for protocol, systems in metrics.groupby("protocol", sort=False):
        if metrics["protocol"].nunique() > 1:
            table.add_section()
            table.add_row("", _plain(f"protocol: {protocol}"), style="bold")
        for system, rows in sorted(systems.groupby("system", sort=False), key=lambda own: numbers.get(str(own[0]), 0)):
            cells = {row["metric"]: marked_cell(row, found) for row in rows.to_dict("records")}
            texts = (_styled(cells.get(metric, Cell("-")), narrow=len(shown) > WIDE_COLUMNS) for metric in shown)
            table.add_row(str(numbers.get(str(system), "")), _plain(str(system)), *texts)
    return table


def contrast_table(contrasts: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("System", "Baseline", "Metric", "Difference", "Holm p", "Better"):
        table.add_column(heading, overflow="fold")
    several = contrasts["protocol"].nunique() > 1
    for row in contrasts[contrasts["metric"].isin(headline(contrasts["metric"]))].to_dict("records"):
        cell = format_cell(row, "difference", "+")
        system = f"{row['system']} ({row['protocol']})" if several else row["system"]
        p = "-" if pd.isna(row["p_holm"]) else f"{row['p_holm']:.4f}"
        winner = row["system" if row["gain"] else "baseline"] if row["significant"] else ""
        texts = system, row["baseline"], title(row["metric"]), f"{cell.value} {cell.interval}", p, winner or "-"
        table.add_row(*map(_plain, texts), style="bold" if winner else "")
    return table


def _styled(cell: Cell, narrow: bool) -> Text:
    interval = cell.interval.replace(" ", "\n") if narrow else cell.interval
    value = cell.value + cell.beats.translate(RAISED), "bold" if cell.best else ""
    return Text.assemble(value, (f"\n{interval}".rstrip(), "dim"), f"\n{cell.best}".rstrip())


def _plain(text: str) -> Text:
    """Wraps a user's text, which as a string would be read as rich's markup."""
    return Text(printable(text))
