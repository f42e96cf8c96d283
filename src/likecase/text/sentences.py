"""Cutting a report or a caption into sentences."""

import re
from collections.abc import Iterator
from itertools import pairwise

from likecase.text.lines import BULLET, statement_breaks

NEVER_FINAL = frozenset(["dr", "drs", "mr", "mrs", "ms", "prof", "vs", "e.g", "i.e", "cf", "approx", "fig", "figs"])
# These end a sentence only where a capital follows, as does a lone capital ("H. pylori", "hepatitis B. The").
SOMETIMES_FINAL = frozenset(["a.m", "p.m", "etc", "al", "sp", "spp", "st", "ca", "resp", "incl"])

_BREAK = re.compile(
    r"(?P<number>(?<!\S)\d{1,2}(?: ?\.|\))(?=\s|[A-Z]))"
    rf"|(?P<bullet>{BULLET})"
    r"|(?P<paragraph>\n[ \t\r]*(?=\n))"
    r"|(?P<line>\n)"
    r"|(?P<stop>(?<![.!?])[.!?]+[\"')\]]?(?=\s|$)"
    r"|(?i:(?<=[a-z]{2})\.(?=[a-z]{2})(?!(?:com|org|edu|gov|net|png|jpe?g|dcm)\b)))",
    re.MULTILINE,
)
_LAST_WORD = re.compile(r"[^\W\d_]+(?:\.[^\W\d_])?$")
_NEXT_CHARACTER = re.compile(r"\s*(\S?)")
_CONTENT = re.compile(r"\w")
_BULLET = re.compile(BULLET, re.MULTILINE)


def split_sentences(text: str) -> list[str]:
    """Each sentence on one line, with its full stop and without its list number or bullet."""
    return [" ".join(text[start:end].split()) for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends in `text`."""
    spans = []
    for start, end in _pieces(text):
        piece = text[start:end]
        if _CONTENT.search(piece):
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def join_lines(text: str) -> str:
    """Puts a text on one line and keeps its sentences apart: a full stop stands in for a bullet or a list's break."""
    if "\n" not in text and not _BULLET.search(text, 1):
        return " ".join(text.split())
    characters = list(_BULLET.sub(lambda bullet: " " * len(bullet[0]), text))
    for (_, end), _ in pairwise(sentence_spans(text)):
        if not text[max(0, end - 2) : end].rstrip("\"')]").endswith((".", "!", "?", ":")):
            characters[end - 1] = characters[end - 1].strip(",;") + "."
    return " ".join("".join(characters).split())


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    start = item = 0
    breaks = set(statement_breaks(text)) if "\n" in text else set()
    for match in _BREAK.finditer(text):
        if match["line"] and match.start() not in breaks:
            continue
        if match["number"]:
            number = int(match["number"].rstrip(" .)"))
            before = text[max(start, match.start() - 20) : match.start()].rstrip(" \t")
            opens_line = before.endswith((":", "\n"))
            # "rib 7." ends a sentence; a number is a list's only where it opens a sentence or continues the count.
            if not before.strip() or (number == 1 and opens_line) or (item and number == item + 1 and opens_line):
                yield start, match.start()
                start, item = match.end(), number
            elif match["number"].endswith("."):
                yield start, match.end()
                start = match.end()
        elif not match["stop"]:
            yield start, match.start()
            start = match.end()
        elif not _abbreviated(text, match.start(), match.end()):
            yield start, match.end()
            start = match.end()
    yield start, len(text)


def _abbreviated(text: str, start: int, end: int) -> bool:
    word = _LAST_WORD.search(text[max(0, start - 12) : start])
    if not word or text[start:end] != ".":
        return False
    if word[0].lower() in NEVER_FINAL:
        return True
    following = _NEXT_CHARACTER.match(text, end)
    if word[0].lower() == "no":
        is_answer = text[max(0, start - 12) : start - 2].rstrip("* \n").endswith((":", "-"))
        return bool(following and following[1].isdigit()) and not is_answer
    capital_follows = bool(following and following[1].isupper())
    initial = len(word[0]) == 1 and word[0].isupper()
    return (initial or word[0].lower() in SOMETIMES_FINAL) and not capital_follows
