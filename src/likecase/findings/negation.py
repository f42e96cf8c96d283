"""A text without what it denies."""

from collections.abc import Iterator

from likecase.findings.clauses import clauses
from likecase.text.sentences import sentence_spans


def blank_negated(text: str) -> str:
    """`text` with spaces in place of each denial and what it covers. Every other character keeps its place."""
    characters = list(text)
    for start, end in negated_spans(text):
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def negated_spans(text: str) -> Iterator[tuple[int, int]]:
    for first, last in sentence_spans(text):
        places = [at for at in range(first, last) if not (text[at].isspace() and text[at - 1].isspace())]
        for clause in clauses("".join(text[at] for at in places).rstrip(".!?")):
            for start, end in clause.denied_spans():
                yield places[clause.start + start], places[clause.start + end - 1] + 1
