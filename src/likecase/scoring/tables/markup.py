"""Sets a table in Markdown or LaTeX. Names from users stay text in both."""

import re
from collections.abc import Iterable, Iterator, Sequence

from likecase.core.terminal import printable
from likecase.scoring.tables.latex_text import latex_text
from likecase.scoring.tables.layout import Cell, Grid

PACKAGES = r"\usepackage{booktabs,graphicx}"


def markdown(grids: Sequence[Grid], notes: Sequence[str], further: Sequence[str]) -> str:
    blocks = [*("\n".join(_markdown_lines(grid)) for grid in grids), _bullets(notes)]
    if further:
        blocks += ["<details><summary>Further notes</summary>", _bullets(further), "</details>"]
    return "\n\n".join(blocks) + "\n"


def _bullets(notes: Sequence[str]) -> str:
    return "\n".join(f"- {markdown_text(note)}" for note in notes)


def _markdown_lines(grid: Grid) -> Iterator[str]:
    rows = [[markdown_text(title) for title in grid.header], ["---"] * len(grid.header)]
    for section, members in grid.sections.items():
        if len(grid.sections) > 1:
            rows.append(["", f"**{markdown_text(section)}**", *[""] * (len(grid.header) - 2)])
        rows += [[_markdown_cell(cell) for cell in row] for row in members]
    return (f"| {' | '.join(row)} |" for row in rows)


def _markdown_cell(cell: Cell) -> str:
    mark = f"<sup>{cell.beats}</sup>" if cell.beats else ""
    value = f"**{cell.value}{mark}**" if cell.best else markdown_text(cell.value) + mark
    return " ".join(filter(None, [value, cell.interval, markdown_text(cell.best)]))


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(text))


def latex(grids: Sequence[Grid], notes: Sequence[str], further: Sequence[str]) -> str:
    lines = [f"% Needs {PACKAGES}.", *comments(further), r"\begin{table*}", r"\centering"]
    lines.append(rf"\caption{{{latex_text(' '.join(notes))}}}\medskip")
    for grid in grids:
        lines += [*within_margins(_latex_lines(grid)), r"\par\medskip"]
    return "\n".join([*lines, r"\end{table*}"]) + "\n"


def comments(notes: Iterable[str]) -> list[str]:
    return [f"% {printable(note)}" for note in notes]


def within_margins(tabular: Iterable[str]) -> list[str]:
    """Shrinks a table that is wider than the text, and leaves any other at its size."""
    return [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", "\n".join(tabular) + "}"]


def _latex_lines(grid: Grid) -> Iterator[str]:
    width = len(grid.header)
    yield rf"\begin{{tabular}}{{rll{'c' * (width - 3)}}}"
    yield r"\toprule"
    yield " & ".join(map(latex_text, grid.header)) + r" \\"
    for section, members in grid.sections.items():
        yield r"\midrule"
        if len(grid.sections) > 1:
            yield rf"\multicolumn{{{width}}}{{l}}{{\textit{{{latex_text(section)}}}}} \\"
        yield from (" & ".join(map(_latex_cell, row)) + r" \\" for row in members)
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _latex_cell(cell: Cell) -> str:
    value = latex_text(cell.value) + (rf"\textsuperscript{{{cell.beats}}}" if cell.beats else "")
    value = rf"\textbf{{{value}}}" if cell.best else value
    below = "".join(rf"\\{{\scriptsize {line}}}" for line in (cell.interval, cell.best) if line)
    return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{value}{below}\end{{tabular}}" if below else value
