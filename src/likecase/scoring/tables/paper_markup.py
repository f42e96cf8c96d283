"""Sets a paper's table in LaTeX, Markdown or CSV. Names from users stay text in each."""

import re
from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from likecase.core.spreadsheets import escape_formulas
from likecase.core.terminal import printable
from likecase.scoring.tables.latex_text import latex_text
from likecase.scoring.tables.markup import PACKAGES, comments, markdown_text, within_margins
from likecase.scoring.tables.paper import Entry, Line, PaperTable

# Only a document class defines \section, so these do nothing once the table is inside a paper.
ALONE = (
    rf"\ifdefined\section\else\documentclass{{article}}{PACKAGES}\usepackage[margin=2cm]{{geometry}}"
    r"\begin{document}\def\likecaseend{\end{document}}\fi"
)
END_ALONE = r"\csname likecaseend\endcsname"
LINES_ON_PAGE, HEADING_LINES = 40, 2
Section = tuple[str, list[Line]]


def as_latex(table: PaperTable, label: str, notes: Sequence[str]) -> str:
    lines = [f"% Needs {PACKAGES}. The next line and the last only let this file compile alone.", ALONE]
    name, parts = re.sub(r"[^A-Za-z0-9.-]+", "-", label).strip("-"), _pages(table.sections)
    for number, sections in enumerate(parts, 1):
        lines += [r"\begin{table*}", r"\centering\small"]
        caption = [rf"\caption{{{latex_text(table.caption)}}}", rf"\label{{tab:{name}}}"]
        lines += caption if number == 1 else [r"\addtocounter{table}{-1}\caption{Continued.}"]
        lines += [r"\medskip", *within_margins(_tabular(table, sections))]
        if table.warnings and number == len(parts):
            warnings = latex_text(" ".join(table.warnings))
            lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {warnings}}}")
        lines.append(r"\end{table*}")
    return "\n".join([*lines, *comments(notes), END_ALONE]) + "\n"


def _pages(sections: Sequence[Section]) -> list[list[Section]]:
    """Cuts a long table into floats that each fit a page, since LaTeX would drop the rows that do not."""
    pages: list[list[Section]] = [[]]
    for heading, lines in sections:
        for start in range(0, len(lines), LINES_ON_PAGE):
            part = lines[start : start + LINES_ON_PAGE]
            if pages[-1] and sum(len(own) + HEADING_LINES for _, own in pages[-1]) + len(part) > LINES_ON_PAGE:
                pages.append([])
            pages[-1].append((heading, part))
    return pages


def _tabular(table: PaperTable, sections: Sequence[Section]) -> Iterator[str]:
    header = _header(table)
    yield rf"\begin{{tabular}}{{{'r' * _is_numbered(table)}{'l' * (len(table.labels) + len(table.titles))}}}"
    yield r"\toprule"
    yield " & ".join(map(latex_text, header)) + r" \\"
    for heading, lines in sections:
        yield r"\midrule"
        if heading:
            yield rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{latex_text(heading)}}}}} \\"
        yield from (" & ".join(_cells(table, line, latex_text, _latex_entry)) + r" \\" for line in lines)
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _latex_entry(entry: Entry) -> str:
    value = rf"\textbf{{{entry.value}}}" if entry.best else entry.value
    interval = rf" {{\scriptsize {latex_text(entry.interval)}}}" * bool(entry.interval)
    marks = rf"\,\textsuperscript{{{entry.marks}}}" * bool(entry.marks)
    return re.sub(r"[-+](?=\d)", r"$\g<0>$", value + interval) + marks or "--"


def as_markdown(table: PaperTable, notes: Sequence[str]) -> str:
    header = _header(table)
    rows = [list(map(markdown_text, header)), ["---"] * len(header)]
    for heading, lines in table.sections:
        if heading:
            blanks = [""] * _is_numbered(table)
            rows.append([*blanks, f"*{markdown_text(heading)}*", *[""] * (len(header) - len(blanks) - 1)])
        rows += [_cells(table, line, markdown_text, _markdown_entry) for line in lines]
    blocks = ["\n".join(f"| {' | '.join(row)} |" for row in rows), markdown_text(table.caption)]
    hidden = "\n".join(["<!--", *(printable(note).replace("-->", "-- >") for note in notes), "-->"])
    return "\n\n".join(filter(None, [*blocks, markdown_text(" ".join(table.warnings)), hidden])) + "\n"


def _markdown_entry(entry: Entry) -> str:
    value = f"**{entry.value}**" if entry.best else entry.value
    marks = f"<sup>{markdown_text(entry.marks)}</sup>" * bool(entry.marks)
    return " ".join(filter(None, [value, entry.interval, marks])) or "-"


def as_csv(table: PaperTable) -> str:
    """A score, its interval and its marks each have a column. One that would be empty is left out."""
    parts = [f"{title}{part}" for title in table.titles for part in ("", " interval", " marks")]
    rows = [
        [heading, line.number, *line.labels, *(part for entry in line.entries for part in _csv_parts(entry))]
        for heading, lines in table.sections
        for line in lines
    ]
    frame = pd.DataFrame([["Section", "#", *table.labels, *parts], *rows], dtype=object)
    frame = escape_formulas(frame.loc[:, (frame[1:] != "").any()].map(_printable_cell))
    return frame.to_csv(index=False, header=False, lineterminator="\n")


def _csv_parts(entry: Entry) -> tuple[float | str, str, str]:
    return float(entry.value) if entry.value else "", entry.interval, entry.marks


def _printable_cell(cell: object) -> object:
    return printable(cell) if isinstance(cell, str) else cell


def _is_numbered(table: PaperTable) -> bool:
    return any(line.number for _, lines in table.sections for line in lines)


def _header(table: PaperTable) -> list[str]:
    return [*["#"] * _is_numbered(table), *table.labels, *table.titles]


def _cells(table: PaperTable, line: Line, text: Callable[[str], str], entry: Callable[[Entry], str]) -> list[str]:
    return [*[line.number] * _is_numbered(table), *map(text, line.labels), *map(entry, line.entries)]
