"""Rewrites what only layout says, in Markdown, JSON or a list, as punctuation that survives on one line.

A heading gets a colon and is joined to its first statement. A list under a lead-in such as "No evidence of:" becomes
one sentence, with semicolons between its items.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from likecase.text.lead_ins import LONGEST, SECTION, government, titles
from likecase.text.lines import BULLET
from likecase.text.markup import EMPHASIS, HEADING, closing

Edit = tuple[int, int, str]
"""The start and end of some text, and what replaces it."""

LONGEST_HEADING = 6

_HAS_LAYOUT = re.compile(r"[:*_#|\\]")
_JSON_START = re.compile(r"""(?:\[\s*)?\{\s*(["'])[\w /-]+\1\s*:""")
_JSON_PART = re.compile(
    r"""(?P<answer>[{,]\s*["'](?:present|status|value|seen|detected)["']\s*:(?!\s*[\[{]))"""
    r"""|(?P<entry>,\s*(?=\{|["'][\w /-]+["']\s*:))"""
    r"""|(?P<string>"(?:[^"\\\n]|\\.)*"|'[^'\n]*')|(?P<comma>,\s*)|[{\[]\s*|(?<!\s)\s*[}\]]""",
    re.IGNORECASE,
)
_MARK = re.compile(rf"{BULLET}|[ \t]*(?:(?P<number>\d{{1,2}}[.)])[ \t]+|[\u2022\u25e6][ \t]*)")
_BOLD_TITLE = re.compile(
    r"^(?P<mark>[ \t]*(?:[-*+\u2022]|\d{1,2}[.)])[ \t]+)?[ \t]*\*\*[^*:.!?\n]+\*\*"
    r"(?P<dash>[ \t]+[-\u2013\u2014](?= ))?",
    re.MULTILINE,
)
_ROW = re.compile(r"^[ \t]*\|.*\|[ \t\r]*$", re.MULTILINE)
_LINE = re.compile(r"[ \t\r]*\n(?P<gap>\s*\n)?(?P<line>[^\n]*[^\s])")
_MARK_IN_LINE = r"[.,;]? +(?:\d{1,2}[.)] |[-*] |\u2022)"
_ITEM_IN_LINE = re.compile(rf"{_MARK_IN_LINE} *(?P<item>(?:[^.\n]|\.\d){{1,80}}?)(?={_MARK_IN_LINE}|\.(?!\d)|\n|$)")
_FIELD = re.compile(r"[\w /&,-]{1,40}:(?!\d\d)")
_FRAGMENT = re.compile(r"(?!.*\b(?:is|are|has|have)\b)\s*[\w/-]+(?: [\w/-]+){0,4}[.,;]?", re.IGNORECASE)
_INNER_STOP = re.compile(r"(?<=[a-z)]{3})\.(?= +[A-Z])")


class Mark(NamedTuple):
    """A line's bullet or number."""

    indent: int
    numbered: bool
    end: int


def flatten(text: str) -> tuple[str, Sequence[int]]:
    """The rewritten text, and the place in `text` of each of its characters."""
    places: Sequence[int] = range(len(text))
    if _HAS_LAYOUT.search(text):
        # Emphasis may be nested.
        for step in _json, _escaped_breaks, _headings, _bold_titles, _emphasis, _emphasis, _rows, _lists:
            if edits := list(step(text)):
                text, places = _apply(text, places, edits)
    return text, places


def _apply(text: str, places: Sequence[int], edits: Iterable[Edit]) -> tuple[str, list[int]]:
    parts, moved, done = list[str](), list[int](), 0
    for start, end, new in edits:
        parts += text[done:start], new
        moved += [*places[done:start], *[places[start if start < end else max(0, start - 1)]] * len(new)]
        done = end
    return "".join(parts) + text[done:], [*moved, *places[done:]]


def _json(text: str) -> Iterator[Edit]:
    """Each entry becomes a paragraph `key: value`."""
    if not (opening := _JSON_START.search(text)):
        return
    for part in _JSON_PART.finditer(text, opening.start(), text.rfind("}") + 1 or len(text)):
        start, end = part.span()
        if part["string"]:
            yield from [(start, start + 1, ""), (end - 1, end, "")]
        elif part["answer"]:
            yield start, end, ":" if part[0].startswith(",") else ""
        elif part["comma"]:
            yield start, end, " " if text[start - 2] == "." else "; "
        else:
            yield start, end, "\n\n" if part["entry"] else ""


def _escaped_breaks(text: str) -> Iterator[Edit]:
    return ((*escape.span(), "\n") for escape in re.finditer(r"(?:\\r)?\\n", text))


def _headings(text: str) -> Iterator[Edit]:
    for heading in HEADING.finditer(text):
        title = heading[1].rstrip()
        yield heading.start(), heading.start(1), "\n"
        yield heading.start(1) + len(title), heading.end(), closing(title)


def _bold_titles(text: str) -> Iterator[Edit]:
    """Bold words are a heading if a dash or lines of their own follow. Among their like, they are a list's item."""
    for title in _BOLD_TITLE.finditer(text):
        if title["dash"]:
            yield *title.span("dash"), ":"
        elif following := _LINE.match(text, title.end()):
            line = following["line"]
            if _mark(line):
                is_heading = _is_under(line, title[0])
            else:
                ends_list = title["mark"] and following["gap"] and not line[0].isspace()
                is_heading = not (ends_list or line.startswith("**") or _FIELD.match(line))
            if is_heading:
                yield title.end(), title.end(), ":"


def _emphasis(text: str) -> Iterator[Edit]:
    for match in EMPHASIS.finditer(text):
        yield from [(*match.span(1), ""), (match.end(2), match.end(), "")]


def _rows(text: str) -> Iterator[Edit]:
    """Each row of a table becomes a paragraph, with colons between its cells."""
    for row in _ROW.finditer(text):
        if not re.search(r"\w", row[0]):
            yield *row.span(), ""
            continue
        for bar in re.finditer(r"(?<!\s)\s*\|[\s|]*", row[0]):
            is_edge = bar.start() == 0 or bar.end() == len(row[0])
            yield row.start() + bar.start(), row.start() + bar.end(), "\n" if is_edge else ": "


def _lists(text: str) -> Iterator[Edit]:
    done = 0
    for title, end in titles(text):
        if end <= done:
            continue
        own = text[max(0, end - 2 * LONGEST) : end].rpartition("\n")[2]
        first = _LINE.match(text, end)
        edits = []
        if kind := government(title):
            edits = list(_items(text, end, own, bare=kind != "aside") if first else _items_in_line(text, end))
        if first and not edits and len(title.split()) <= LONGEST_HEADING:
            edits = list(_first_statement(first, own, end - len(own)))
        if edits and edits[0][0] >= done:
            yield from edits
            done = edits[-1][1]


def _first_statement(following: re.Match[str], heading: str, start: int) -> Iterator[Edit]:
    """Joins a heading's line, which begins at `start`, to the line after it, unless that is a heading of its own."""
    line, mark = following["line"], _mark(following["line"])
    if line.endswith(":") or not _is_under(line, heading):
        return
    if mark and not mark.numbered:
        # The bullet moves before the heading, since it tells how the item's further lines are read.
        if not _mark(heading) and _FIELD.fullmatch(heading):
            yield start, start, "\u2022 "
        yield following.start(), following.start("line") + mark.end, " "
    elif not mark and following["gap"] and not _FIELD.match(line):
        yield following.start(), following.start("line"), "\n"


def _items(text: str, end: int, lead_in: str, bare: bool) -> Iterator[Edit]:
    """Joins the list after `end` to its lead-in. With `bare`, short lines without a bullet are items too."""
    colon, first, tight = end, None, False
    while following := _LINE.match(text, end):
        line, mark = following["line"], _mark(following["line"])
        item = line[mark.end if mark else 0 :].lstrip()
        field = _FIELD.match(item)
        if not item or (field and (SECTION.search(field[0]) or government(field[0][:-1]))):
            break
        glue = " " if text[end - 1] == ":" else "; "
        if end == colon:
            belongs, first = _is_under(line, lead_in) and bool(mark or (bare and _FRAGMENT.fullmatch(line))), mark
        elif first and mark and mark[:2] == first[:2]:
            # A blank line ends a list whose items had none between them.
            belongs, tight = not (tight and following["gap"]), tight or not following["gap"]
        elif first and mark:
            belongs = mark.indent > first.indent or (first.numbered and not mark.numbered and not following["gap"])
        elif first:
            belongs = len(line) - len(item) > first.indent or (item[0].islower() and not following["gap"])
            glue = "; " if text[end - 1] == "." else " "
        else:
            belongs = not (mark or following["gap"] or text[end - 1] == ".") and bool(_FRAGMENT.fullmatch(line))
        if not belongs:
            break
        start = following.end() - len(item)
        yield end - (glue == "; " and text[end - 1] in ".,;"), start, glue
        end = following.end()
        yield from ((*stop.span(), ";") for stop in _INNER_STOP.finditer(text, start, end))
    if end > colon and (first or following):
        yield end, end, "\n\n"


def _items_in_line(text: str, end: int) -> Iterator[Edit]:
    """Joins a list whose line breaks were replaced by spaces."""
    glue = " "
    while item := _ITEM_IN_LINE.match(text, end):
        yield end, item.start("item"), glue
        end, glue = item.end(), "; "


def _mark(line: str) -> Mark | None:
    mark = _MARK.match(line)
    return Mark(len(line) - len(line.lstrip()), bool(mark["number"]), mark.end()) if mark else None


def _is_under(line: str, heading: str) -> bool:
    """Whether a line can belong to the heading before it, and is not the next item of the heading's own list."""
    mark, own = _mark(line), _mark(heading)
    return not (mark and own) or mark.indent > own.indent or (own.numbered and not mark.numbered)
