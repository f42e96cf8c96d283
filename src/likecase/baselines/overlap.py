"""How much each text is like all the others, without comparing every pair."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

LONGEST_NGRAM = 4
# Lets the shorter n-grams decide among texts that share no longer one.
SMOOTHING = 1e-9
_WORD = re.compile(r"\w+")


class Overlap:
    """The corpus BLEU-4 that a text would score as the draft for each of the others.

    The j-th occurrence of an n-gram in a text counts as a feature of its own. Two texts' clipped matches are then
    the features that they share, and one text's matches with all the others are a sum of feature frequencies.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        ids: dict[str, int] = {}
        encoded = [
            np.array([ids.setdefault(word, len(ids)) for word in _WORD.findall(text.lower())], dtype=np.int32)
            for text in texts
        ]
        self._lengths = np.array([len(text) for text in encoded], dtype=np.int64)
        words = np.concatenate([np.zeros(0, np.int32), *encoded])
        owners = np.repeat(np.arange(len(texts), dtype=np.int32), self._lengths)
        self._features = []
        ngrams = np.zeros(len(words), dtype=np.int64)
        for shift in range(LONGEST_NGRAM):
            count = max(0, len(words) - shift)
            ngrams = pd.factorize(ngrams[:count] * len(ids) + words[shift:])[0]
            inside = owners[:count] == owners[shift:]
            self._features.append(_occurrences(owners[:count][inside], ngrams[inside], len(texts)))

    def with_others(self, rows: np.ndarray) -> np.ndarray:
        """The score of each text in `rows` against the rest of `rows`."""
        among = np.zeros(len(self._lengths))
        among[rows] = 1
        lengths, others = self._lengths[rows], max(1, len(rows) - 1)
        log_score = np.minimum(0, 1 - (lengths.sum() - lengths) / others / np.maximum(lengths, SMOOTHING))
        for shift, features in enumerate(self._features):
            own = np.maximum(0, lengths - shift)
            matches = (features @ (features.T @ among))[rows] - own
            log_score += np.log((matches + SMOOTHING) / (np.maximum(own, 1) * others)) / LONGEST_NGRAM
        score: np.ndarray = np.exp(log_score)
        return score


def _occurrences(owners: np.ndarray, ngrams: np.ndarray, texts: int) -> sparse.csr_array:
    """A 0/1 matrix of texts by (n-gram, which occurrence in the text)."""
    kinds = int(ngrams.max(initial=0)) + 1
    keys = np.sort(owners.astype(np.int64) * kinds + ngrams)
    repeat = np.arange(len(keys)) - np.searchsorted(keys, keys)
    columns, distinct = pd.factorize(repeat * kinds + keys % kinds)
    starts = np.searchsorted(keys, np.arange(texts + 1) * kinds)
    return sparse.csr_array((np.ones(len(keys), np.int8), columns, starts), shape=(texts, len(distinct)))
