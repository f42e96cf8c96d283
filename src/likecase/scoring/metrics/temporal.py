"""Libra's temporal entity F1 (Zhang et al. 2025): whether a draft uses the same words of change as its reference."""

import re

CHANGE_WORDS = frozenset(
    """
    constant stable stably stability unaltered unchanged persistence persistent persisting change new unfolded
    bigger larger greater growing expanded enlarged enlargement enlarging elevated elevation
    increase increased increasing progression progressive worse worsen worsened worsening
    smaller reduced decrease decreased decreasing improved improvement improving
    cleared removal resolution resolved resolving
    """.split()  # noqa: SIM905
)


def score(texts: list[str], references: list[str]) -> list[float]:
    """A pair in which neither side has such a word scores 1."""
    pairs = zip(map(_change_words, texts), map(_change_words, references), strict=True)
    return [2 * len(ours & true) / (len(ours) + len(true)) if ours or true else 1 for ours, true in pairs]


def _change_words(text: str) -> frozenset[str]:
    # Libra deletes the rarer marks without leaving a space, so "new/worse" holds neither word.
    kept = re.sub(r"[^\w\s.,:;()-]", "", text.lower())
    return CHANGE_WORDS.intersection(re.findall(r"[^\W_]+", kept))
