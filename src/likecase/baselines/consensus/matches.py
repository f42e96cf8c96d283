"""How much a draft shares with the neighbours' reports, as BLEU and ROUGE-L count it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

# A longer n-gram matches more rarely, so each match moves BLEU's geometric mean more.
NGRAM_WEIGHTS = (0.175, 0.385, 0.7, 1.225)
LONGEST_NGRAM = len(NGRAM_WEIGHTS)
AGAIN = "\n"
"""Follows an n-gram once for each earlier use in the same text, so that clipped matches are a set's members."""
_TOKEN = re.compile(r"\w+(?:[-/']\w+)*|\S")

Tokens = tuple[str, ...]


@lru_cache(maxsize=2**12)
def tokens_of(text: str) -> Tokens:
    return tuple(_TOKEN.findall(text.lower()))


def ngrams_after(before: Tokens, tokens: Tokens) -> list[str]:
    """The n-grams that end in `tokens`, each with spaces between its tokens."""
    whole = before + tokens
    return [
        " ".join(whole[start:end])
        for end in range(len(before) + 1, len(whole) + 1)
        for start in range(max(0, end - LONGEST_NGRAM), end)
    ]


class NgramMatches:
    """The clipped n-gram matches to expect with one of the texts, other than the one that the words came from."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._others = max(1, len(texts) - 1)
        self._texts_with: Counter[str] = Counter()
        for text in texts:
            self._texts_with.update(_uses(text))
        self._gains: dict[str, float] = {}

    def add(self, written: set[str], ngrams: Iterable[str]) -> float:
        """Adds the n-grams to a draft's `written` uses, and returns the weighted matches that they gain."""
        total, gains = 0.0, self._gains
        for use in ngrams:
            while use in written:
                use += AGAIN
            written.add(use)
            if use not in gains:
                gains[use] = NGRAM_WEIGHTS[use.count(" ")] * (self._texts_with.get(use, 1) - 1) / self._others
            total += gains[use]
        return total


@lru_cache(maxsize=2**12)
def _uses(text: str) -> list[str]:
    counts = Counter(ngrams_after((), tokens_of(text)))
    return [ngram + AGAIN * earlier for ngram, count in counts.items() for earlier in range(count)]


class Subsequences:
    """The mean length of the longest common subsequence of a growing draft and each of the texts.

    This is the bit-parallel method of Allison and Dix, with all texts in one integer: a bit for each token, and a
    spare one after each text to catch the carry. A state has a zero for each token of the subsequences.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self._places: defaultdict[str, int] = defaultdict(int)
        self._texts, self.start, offset = len(texts), 0, 0
        for tokens in map(tokens_of, texts):
            for place, token in enumerate(tokens, offset):
                self._places[token] |= 1 << place
            self.start |= ((1 << len(tokens)) - 1) << offset
            offset += len(tokens) + 1

    def extend(self, state: int, tokens: Tokens) -> int:
        for token in tokens:
            matched = state & self._places[token]
            state = ((state + matched) | (state ^ matched)) & self.start
        return state

    def growth(self, before: int, after: int) -> float:
        """How much longer the mean subsequence is in the later of two states."""
        return (before.bit_count() - after.bit_count()) / max(1, self._texts)
