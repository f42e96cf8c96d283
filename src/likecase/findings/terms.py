"""A sentence's content words, for comparing sentences that name no known finding."""

import re
from functools import lru_cache
from typing import NamedTuple

import simplemma

from likecase.findings.negation import blank_negated
from likecase.text.bigrams import STOP_WORDS

# Words that frame a statement and say nothing of the image themselves.
FRAMING = frozenset(
    """
    a appear appearance case demonstrate evidence evident example fig figure finding grossly identify image impression
    arrow arrowhead asterisk exhibit inset magnification panel resemble
    limit note observe present reveal see share show visible visualise visualize
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"\w+(?:[-'./]\w+)*")


class Term(NamedTuple):
    lemma: str
    affirmed: bool


@lru_cache(maxsize=2**16)
def placed_terms(sentence: str) -> tuple[tuple[Term, int, int], ...]:
    """Each content word with its start and end."""
    blanked = blank_negated(sentence)
    placed = []
    for match in _WORD.finditer(sentence):
        word = match[0].lower()
        lemma = simplemma.lemmatize(word, lang="en").lower()
        if not ({word, lemma} & STOP_WORDS or lemma in FRAMING or "xxx" in word or "__" in word):
            placed.append((Term(lemma, blanked[match.start()] != " "), *match.span()))
    return tuple(placed)


def terms(sentence: str) -> frozenset[Term]:
    return frozenset(term for term, _, _ in placed_terms(sentence))
