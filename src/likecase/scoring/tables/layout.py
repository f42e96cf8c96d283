"""The papers' table layout as plain text, which markup.py then sets in Markdown or LaTeX."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from likecase.scoring.tables.columns import PUBLISHED, SHARE_TITLES, score_titles, title
from likecase.scoring.tables.ranking import Mark, Marks, marks, row_numbers
from likecase.scoring.tables.system_names import controlled_by, parse_system

SECTIONS = {"": "Baselines", "zero-shot": "Zero-shot", "sft": "Supervised fine-tuning"}
PUBLISHED_SECTION = "Published, protocol unknown"
METHODS = {"image-only": "Image-only", "concepts": "+ Concepts", "rag": "+ RAG", "cemrag": "+ CEMRAG"}


class Cell(NamedTuple):
    value: str
    interval: str = ""
    beats: str = ""
    """The numbers of the rows that this one is significantly better than."""
    best: str = ""


@dataclass
class Grid:
    header: list[str]
    sections: dict[str, list[list[Cell]]] = field(default_factory=dict)


def format_cell(row: Mapping[Any, Any], value: str = "value", sign: str = "") -> Cell:
    """A number and its interval, with more than three decimals only where the bounds would look the same."""
    low, high = row["ci_low"], row["ci_high"]
    decimals = next((n for n in range(3, 10) if round(low, n) != round(high, n)), 3)
    bounds = "" if pd.isna(low) else f"[{low:{sign}.{decimals}f}, {high:{sign}.{decimals}f}]"
    return Cell(f"{row[value]:{sign}.3f}", bounds)


def marked_cell(row: Mapping[Any, Any], found: Marks) -> Cell:
    """A row of the metrics as a cell, with its marks."""
    mark = found.get((row["system"], row["protocol"], row["metric"]), Mark())
    return format_cell(row)._replace(beats=mark.beats, best=mark.best)


def grids(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> list[Grid]:
    """The scores, then the shares that describe the outputs."""
    scores = [*score_titles(metrics["metric"]), "leaked-share"]
    return [_grid(metrics, contrasts, shown) for shown in (scores, list(SHARE_TITLES))]


def _grid(metrics: pd.DataFrame, contrasts: pd.DataFrame, shown: list[str]) -> Grid:
    ours, published = metrics[metrics["protocol"] != PUBLISHED], metrics[metrics["protocol"] == PUBLISHED]
    numbers, found = row_numbers(metrics), marks(metrics, contrasts)
    protocols = list(ours["protocol"].unique())
    scored = set(ours["metric"])
    if len(protocols) == 1 and not ours.loc[ours["metric"] == "leaked-share", "value"].any():
        scored.discard("leaked-share")
    shown = [metric for metric in shown if metric in scored]

    columns: list[tuple[str, dict[str, Cell]]] = []
    for protocol in protocols:
        own, compared = ours[ours["protocol"] == protocol], contrasts[contrasts["protocol"] == protocol]
        for metric in shown:
            suffix = f" ({protocol})" if len(protocols) > 1 else ""
            differences = compared[compared["metric"] == metric]
            cells = _cells(own[own["metric"] == metric], found)
            if protocol == protocols[0]:
                cells |= _cells(published[published["metric"] == metric], found)
            columns.append((title(metric) + suffix, cells))
            if metric == shown[0]:
                columns += [(head + suffix, cells) for head, cells in _against_captions(differences, numbers)]

    grid = Grid(["#", "Model", "Method", *(head for head, _ in columns)])
    for name in [*numbers, *published.loc[published["metric"].isin(shown), "system"].unique()]:
        section, labels = _labels(name, numbers)
        row = [*map(Cell, labels), *(cells.get(name, Cell("-")) for _, cells in columns)]
        grid.sections.setdefault(section, []).append(row)
    return grid


def _cells(rows: pd.DataFrame, found: Marks) -> dict[str, Cell]:
    return {row["system"]: marked_cell(row, found) for row in rows.to_dict("records")}


def _against_captions(differences: pd.DataFrame, numbers: Mapping[str, int]) -> Iterator[tuple[str, dict[str, Cell]]]:
    """The last column of RGG's Table 1."""
    for baseline, rows in differences.groupby("baseline", sort=False):
        if parse_system(baseline).method == "caption":
            cells = {row["system"]: format_cell(row, "difference", "+") for row in rows.to_dict("records")}
            yield f"Difference from row {numbers[baseline]}", cells


def _labels(name: str, numbers: Mapping[str, int]) -> tuple[str, list[str]]:
    if name not in numbers:
        source, _, system = name.rpartition(": ")
        return PUBLISHED_SECTION, ["", source, system]
    model, regime, method, encoder = parse_system(name)
    method = METHODS.get(method, method) + (f" via {encoder}" if encoder else "")
    if system := controlled_by(name):
        method += name.removeprefix(system)
    return SECTIONS.get(regime, regime), [str(numbers[name]), model, method]
