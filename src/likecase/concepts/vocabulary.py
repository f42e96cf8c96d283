"""The concept vocabulary (CEMRAG, Appendix A.1): the most frequent bigrams of the training reports."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from likecase.core.errors import UserError
from likecase.text.bigrams import text_bigrams

log = logging.getLogger(__name__)
FILE = "vocabulary.csv"


def build_vocabulary(
    texts: Iterable[str], size: int, bigrams: Callable[[str], list[str]] = text_bigrams
) -> pd.DataFrame:
    """Up to `size` rows of `concept` and `count`, most frequent first and then in alphabetical order."""
    counts: Counter[str] = Counter()
    for text, repeats in Counter(texts).items():
        for bigram in bigrams(text):
            counts[bigram] += repeats
    if len(counts) < 2:
        raise UserError(
            "The training reports hold fewer than two distinct pairs of content words, which is too few for a "
            "concept vocabulary. Add training cases, or leave out the strategies that use concepts."
        )
    if len(counts) < size:
        log.warning("The training reports hold %d bigrams, so the vocabulary has fewer than %d.", len(counts), size)
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return pd.DataFrame(ranked[:size], columns=["concept", "count"])


def write_vocabulary(folder: Path, frame: pd.DataFrame) -> None:
    frame.to_csv(folder / FILE, index=False)


def read_vocabulary(folder: Path) -> list[str]:
    return list(pd.read_csv(folder / FILE, dtype=str, keep_default_na=False)["concept"])
