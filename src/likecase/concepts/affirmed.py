"""Concepts that know polarity: the vocabulary of affirmed mentions, and the precision that counts only those."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from likecase.concepts.vocabulary import Bigrams, build_vocabulary
from likecase.findings.clauses import DENIED, clauses
from likecase.findings.mentions import SIZE_NOT_GIVEN, sentence_mentions
from likecase.text.bigrams import text_bigrams
from likecase.text.sentences import split_sentences

_NORMAL = re.compile(r"\b(?:normal|unremarkable|intact)\b")
_TECHNIQUE = re.compile(r"\b(?:views?|radiographs?|examination|comparison|compared)\b")


def affirmed_vocabulary(texts: Iterable[str], size: int) -> pd.DataFrame:
    return build_vocabulary(texts, size, affirmed_bigrams)


def affirmed_bigrams(text: str) -> list[str]:
    """A text's bigrams, less those that it denies and those of clauses that only speak of normality or technique."""
    return [bigram for sentence in split_sentences(text) for bigram in text_bigrams(_affirmed_part(sentence))]


def bigram_reader(mentions: str) -> Bigrams:
    """What finds a text's concepts under the setting `concepts.mentions`."""
    return affirmed_bigrams if mentions == "affirmed" else text_bigrams


def affirmed_sentences(text: str) -> list[str]:
    """What is left of each sentence without its denials. A text that affirms nothing gives "Normal."."""
    parts = (re.sub(r"[\s,]*,[\s,]*", ", ", _affirmed_part(one)).strip(", .") for one in split_sentences(text))
    return [f"{part}." for part in parts if re.search(r"\w", part)] or ["Normal."]


def affirmed_hits(concepts: Sequence[Sequence[str]], texts: Sequence[str], groups: Sequence[str]) -> pd.DataFrame:
    """For each case: the concepts `named`, and the `hits` among them that its report affirms.

    `shuffled_named` and `shuffled_hits` are the means of the same over every image of another group. A precision is
    a sum of hits over a sum of named.
    """
    vocabulary = sorted({concept for named in concepts for concept in named})
    named, affirmed = (
        np.array([[concept in own for concept in vocabulary] for own in map(set, lists)], dtype=float)
        for lists in (concepts, map(affirmed_bigrams, texts))
    )
    codes = pd.factorize(pd.Series(groups))[0]
    by_group = pd.DataFrame(named).groupby(codes).sum().to_numpy()
    outsiders = np.maximum(1, len(codes) - np.bincount(codes)[codes])
    chance = (by_group.sum(axis=0) - by_group[codes]) / outsiders[:, None]
    return pd.DataFrame(
        {
            "hits": (named * affirmed).sum(axis=1),
            "named": named.sum(axis=1),
            "shuffled_hits": (chance * affirmed).sum(axis=1),
            "shuffled_named": chance.sum(axis=1),
        }
    )


def _affirmed_part(sentence: str) -> str:
    """Commas take the place of the rest, so that no bigram spans a gap."""
    characters = list(sentence)
    mentions = sentence_mentions(sentence)
    for clause in clauses(sentence):
        own = [mention for mention in mentions if 0 <= mention.start - clause.start < len(clause.text)]
        affirms = any(mention.polarity != DENIED and mention.finding != SIZE_NOT_GIVEN for mention in own)
        if not affirms and (own or _NORMAL.search(clause.text) or _TECHNIQUE.search(clause.text)):
            spans = [(0, len(clause.text))]
        else:
            normal = [(m.start - clause.start, m.end - clause.start) for m in own if m.polarity == DENIED]
            spans = [*clause.denied_spans(), *normal, *(match.span() for match in _NORMAL.finditer(clause.text))]
        for start, end in spans:
            characters[clause.start + start : clause.start + end] = "," * (end - start)
    return "".join(characters)
