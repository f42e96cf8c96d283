"""One label per observation and report, from the report's mentions."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from likecase.findings.clauses import AFFIRMED, DENIED, UNCERTAIN
from likecase.findings.mentions import sentence_mentions
from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.findings.phrases import any_of
from likecase.text.sentences import split_sentences

_STRENGTH = {DENIED: 0, UNCERTAIN: 1, AFFIRMED: 2}
# How a report gives its verdict without naming any finding that the phrases know.
_VERDICT = any_of(
    [
        r"(?:no|not|nothing|without|free of)(?:[ ,/-]+\w+){0,8}? (?:abnormal|disease|finding|process|pathol|injur)\w*",
        r"(?:no|nothing|without)(?: \w+){0,4}? (?:acute|active|changes?)",
        *("normal", "unremarkable", "negative", "wnl", "nad", "stable", "unchanged", "chronic"),
        *("chest is clear", "clear chest"),
        r"(?!diagnosis|prognosis)\w+(?:itis|osis)",
    ]
)
_DECLINES = any_of([r"can ?not", "can['\u2019]t", "unable", "not able", "sorry", "please"])
# After these, even a denial says nothing: "I cannot say whether the lungs are clear."
_LEAVES_OPEN = any_of(["whether", "(?:say|tell|determine) if", "can be reported"])


def label_findings(texts: Iterable[str]) -> pd.DataFrame:
    """One row per text and one column per observation: 1 affirmed, 0 denied, -1 uncertain, NaN not mentioned.

    No Finding is 1 where nothing but a device is affirmed or uncertain. A text that reports nothing, as a blank or a
    refusal does, has no label at all. One string is one text, and a Series keeps its index.
    """
    listed = [texts] if isinstance(texts, str) else list(texts)
    split = {text: split_sentences(text) for text in set(listed) if not pd.isna(text)}
    labels = {text: _labels(sentences) for text, sentences in split.items() if any(map(_reports, sentences))}
    rows = [[labels.get(text, {}).get(name, np.nan) for name in OBSERVATIONS] for text in listed]
    values = np.array(rows, dtype=float).reshape(-1, len(OBSERVATIONS))
    return pd.DataFrame(values, columns=list(OBSERVATIONS), index=texts.index if isinstance(texts, pd.Series) else None)


def present(texts: Iterable[str]) -> np.ndarray:
    """The labels as booleans, with uncertain counted as present."""
    return label_findings(texts).isin([AFFIRMED, UNCERTAIN]).to_numpy()


def stated_observations(text: str) -> frozenset[str]:
    """The observations that one text affirms or leaves uncertain."""
    return stated_in(split_sentences(text))


def stated_in(sentences: Sequence[str]) -> frozenset[str]:
    """The observations that a text's sentences affirm or leave uncertain."""
    return frozenset(name for name, label in _labels(sentences).items() if label != DENIED)


def _reports(sentence: str) -> bool:
    """Whether the sentence says anything of what the image shows."""
    words = sentence.lower()
    if _LEAVES_OPEN.search(words):
        return bool(stated_in([sentence]) - {NO_FINDING})
    return bool(sentence_mentions(sentence) or (_VERDICT.search(words) and not _DECLINES.search(words)))


def _labels(sentences: Sequence[str]) -> dict[str, int]:
    """The strongest label of each observation that a text's sentences mention."""
    labels: dict[str, int] = {}
    for sentence in sentences:
        for mention in sentence_mentions(sentence):
            if mention.observation:
                known = labels.get(mention.observation, DENIED)
                labels[mention.observation] = max(known, mention.polarity, key=_STRENGTH.__getitem__)
    if sentences and all(label == DENIED for name, label in labels.items() if name != "Support Devices"):
        labels[NO_FINDING] = AFFIRMED
    return labels
