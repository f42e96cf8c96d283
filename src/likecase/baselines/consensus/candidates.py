"""A neighbour's sentence as a part of another report: what it states, and whether it may be borrowed."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from likecase.baselines.consensus.one_image import stands_alone
from likecase.findings.clauses import DENIED
from likecase.findings.mentions import SIZE_NOT_GIVEN, sentence_mentions
from likecase.findings.targets import target_of

LONGEST_NGRAM = 4
_TOKEN = re.compile(r"\w+(?:[-/']\w+)*|\S")
_ONE_SIDE = re.compile(r"\b(?:left|right|lingular?)\b", re.IGNORECASE)
_ABOUT_THE_LUNGS = re.compile(r"(?:the |both )?lungs\b", re.IGNORECASE)
_CHRONIC_IN_BONE = frozenset({"degenerative change", "spinal curvature", "bone deformity", "bone loss"})

Ngram = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Candidate:
    text: str
    tokens: tuple[str, ...]
    ngrams: Counter[Ngram]
    affirms: frozenset[str]
    denies: frozenset[str]
    topics: frozenset[str]
    """Two sentences that share one would repeat or contradict each other."""
    one_sided: bool


@lru_cache(maxsize=2**13)
def read_candidate(sentence: str) -> Candidate | None:
    mentions = sentence_mentions(sentence)
    if not mentions or not stands_alone(sentence) or any(m.finding == SIZE_NOT_GIVEN for m in mentions):
        return None
    affirmed, denied = ([m for m in mentions if (m.polarity == DENIED) == deny] for deny in (False, True))
    one_sided = bool(_ONE_SIDE.search(sentence))
    # "The right lung is clear" hints at something on the left.
    if one_sided and not affirmed:
        return None
    # Clear lungs may stand beside a list of what they lack, as they do in reports. Other such denials would repeat it.
    spelt_out = [name for m in denied if m.observation or m.finding == "abnormal pleura" for name in m.covers]
    topics = {target_of(name) for name in (*spelt_out, *(m.finding for m in mentions))}
    if not affirmed and _ABOUT_THE_LUNGS.match(sentence):
        topics.add("abnormal lungs")
    denies = {target_of(name) for m in denied for name in (m.finding, *m.covers)}
    if "abnormal bones" in denies and "acute" not in sentence.lower():
        denies |= _CHRONIC_IN_BONE
    text = sentence.rstrip(". ") + "."
    tokens = tokens_of(text)
    return Candidate(
        text=text[0].upper() + text[1:],
        tokens=tokens,
        ngrams=count_ngrams(tokens),
        affirms=frozenset(target_of(m.finding) for m in affirmed),
        denies=frozenset(denies),
        topics=frozenset(topics),
        one_sided=one_sided,
    )


def tokens_of(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.lower()))


def count_ngrams(tokens: tuple[str, ...]) -> Counter[Ngram]:
    sizes = range(1, LONGEST_NGRAM + 1)
    return Counter(tokens[start : start + size] for size in sizes for start in range(len(tokens) - size + 1))
