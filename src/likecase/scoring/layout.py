"""The papers' table layout as plain text, which markup.py then sets in Markdown or LaTeX."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from likecase.scoring.columns import FEWEST_GROUPS, PUBLISHED, SCORES, SHARES, TITLES
from likecase.scoring.system_names import parse_system

SECTIONS = {"": "Baselines", "zero-shot": "Zero-shot", "sft": "Supervised fine-tuning"}
PUBLISHED_SECTION = "Published, protocol unknown"
METHODS = {"image-only": "Image-only", "concepts": "+ Concepts", "rag": "+ RAG", "cemrag": "+ CEMRAG"}


class Cell(NamedTuple):
    value: str
    interval: str = ""
    beats: str = ""
    """The numbers of the rows that this one is significantly better than."""


@dataclass
class Grid:
    header: list[str]
    sections: dict[str, list[list[Cell]]] = field(default_factory=dict)


def printable(text: str) -> str:
    """One line, without a terminal's escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)


def format_cell(row: Mapping[str, Any], value: str = "value", style: str = ".3f") -> Cell:
    bounds = "" if pd.isna(row["ci_low"]) else f"[{row['ci_low']:{style}}, {row['ci_high']:{style}}]"
    return Cell(f"{row[value]:{style}}", bounds)


def grids(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> list[Grid]:
    """The scores, then the shares that describe the outputs."""
    return [_grid(metrics, contrasts, shown) for shown in ([*SCORES, "leaked-share"], list(SHARES))]


def _grid(metrics: pd.DataFrame, contrasts: pd.DataFrame, shown: list[str]) -> Grid:
    ours, published = metrics[metrics["protocol"] != PUBLISHED], metrics[metrics["protocol"] == PUBLISHED]
    sections = list(dict.fromkeys(["", *(parse_system(name).regime for name in ours["system"])]))
    names = sorted(ours["system"].unique(), key=lambda name: sections.index(parse_system(name).regime))
    numbers = {name: number for number, name in enumerate(names, 1)}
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
            cells = _cells(own[own["metric"] == metric], differences[differences["gain"]], numbers)
            if protocol == protocols[0]:
                cells |= _cells(published[published["metric"] == metric], differences[:0], numbers)
            columns.append((TITLES[metric] + suffix, cells))
            if metric == shown[0]:
                columns += [(title + suffix, cells) for title, cells in _against_captions(differences, numbers)]

    grid = Grid(["#", "Model", "Method", *(title for title, _ in columns)])
    for name in [*names, *published.loc[published["metric"].isin(shown), "system"].unique()]:
        section, labels = _labels(name, numbers)
        row = [*map(Cell, labels), *(cells.get(name, Cell("-")) for _, cells in columns)]
        grid.sections.setdefault(section, []).append(row)
    return grid


def _cells(rows: pd.DataFrame, gains: pd.DataFrame, numbers: Mapping[str, int]) -> dict[str, Cell]:
    cells = {}
    for row in rows.to_dict("records"):
        beaten = sorted(numbers[name] for name in gains.loc[gains["system"] == row["system"], "baseline"])
        cells[row["system"]] = format_cell(row)._replace(beats=",".join(map(str, beaten)))
    return cells


def _against_captions(differences: pd.DataFrame, numbers: Mapping[str, int]) -> Iterator[tuple[str, dict[str, Cell]]]:
    """The last column of RGG's Table 1."""
    for baseline, rows in differences.groupby("baseline", sort=False):
        if parse_system(baseline).method == "caption":
            cells = {row["system"]: format_cell(row, "difference", "+.3f") for row in rows.to_dict("records")}
            yield f"Difference from row {numbers[baseline]}", cells


def _labels(name: str, numbers: Mapping[str, int]) -> tuple[str, list[str]]:
    if name not in numbers:
        source, _, system = name.partition(": ")
        return PUBLISHED_SECTION, ["", source, system]
    model, regime, method, encoder = parse_system(name)
    method = METHODS.get(method, method) + (f" via {encoder}" if encoder else "")
    return SECTIONS.get(regime, regime), [str(numbers[name]), model, method]


def notes(metrics: pd.DataFrame) -> Iterator[str]:
    """What a reader must know to use the table's numbers."""
    ours = metrics[metrics["protocol"] != PUBLISHED]
    first = ours.iloc[0]
    cases, groups = int(first["n"]), int(first["groups"])
    families = ours["metric"].str.partition("-")[0]
    if first["synthetic"]:
        yield "Synthetic data: these scores say nothing about real patients."
    size = f"Cases: {cases:,}. Independent groups (patients or figures): {groups:,}."
    if groups < FEWEST_GROUPS:
        yield f"{size} No intervals or tests, which need {FEWEST_GROUPS} groups."
    else:
        yield f"{size} In brackets: 95% bootstrap intervals over groups."
    for protocol, rows in ours.groupby("protocol", sort=False):
        leaked = (rows.loc[rows["metric"] == "leaked-share", "value"] * cases).round()
        if leaked.any():
            yield f"Protocol: {protocol}; up to {leaked.max():,.0f} of {cases:,} cases leaked (retrieved a sibling)."
        else:
            yield f"Protocol: {protocol}{'; no case leaked' if len(leaked) else ''}."
    if families.isin(["bleu", "rouge"]).any():
        yield f"Tokenisation: {first['tokenisation']}."
    if (families == "findings").any():
        yield "Findings scores come from a rule-based labeler; 13 leaves out No Finding."
    if families.isin(["findings", "chexbert"]).any():
        yield "Macro-F1 rests on rare labels, and its intervals are too narrow."
    for family, title in (("radgraph", "F1-RG is the partial level of"), ("cosine", "Floor: random pairs. Cosine by")):
        if (families == family).any():
            yield f"{title} {ours.loc[families == family, 'model'].iloc[0]}."
    if len(ours) < len(metrics):
        yield "Published figures come from other test cases and an unknown protocol, so they are not like for like."
