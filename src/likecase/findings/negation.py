"""A text without what it denies."""

from collections.abc import Iterator

from likecase.findings.clauses import clauses
from likecase.text.sentences import placed_sentences


def blank_negated(text: str) -> str:
    """`text` with spaces in place of each denial and what it covers. Every other character keeps its place."""
    characters = list(text)
    for start, end in negated_spans(text):
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def negated_spans(text: str) -> Iterator[tuple[int, int]]:
    for sentence, places in placed_sentences(text):
        for clause in clauses(sentence.rstrip(".!?")):
            for start, end in clause.denied_spans():
                yield places[clause.start + start], places[clause.start + end - 1] + 1
