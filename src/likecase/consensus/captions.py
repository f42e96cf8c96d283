"""A draft from captions that may name different diagnoses: what most of them say, or else the most central one."""

import re
from collections.abc import Hashable, Sequence

from likecase.findings.terms import terms
from likecase.text.sentences import split_sentences

AGREEING_SHARE = 0.5
# A neighbour's weight falls as this power of its rank.
RANK_DECAY = 0.25
_AFTER_WIDE_STOP = re.compile(r"(?<=[\u3002\uff01\uff1f])")

Content = frozenset[Hashable]


def compose_caption(texts: Sequence[str], english: bool = True) -> tuple[str, bool]:
    """The draft from texts that come nearest first, and whether they disagree.

    They agree if the sentences that most of them back are most of what they say. Those sentences are then the draft.
    """
    captions = [_read(text, english) for text in texts]
    contents = [frozenset().union(*caption.values()) for caption in captions]
    sentences = {sentence: content for caption in captions for sentence, content in caption.items()}
    chosen: set[str] = set()
    said: Content = frozenset()
    for sentence, own in sorted(sentences.items(), key=lambda item: -len(item[1])):
        # A long list of words can each be common without any majority having said them together.
        backers = sum(own <= content for content in contents)
        if 2 * backers > len(texts) and 2 * len(own - said) > len(own):
            chosen.add(sentence)
            said |= own
    agreeing = sum(len(said & content) > AGREEING_SHARE * len(content) for content in contents)
    if 2 * agreeing > len(texts):
        return " ".join(_with_stop(sentence) for sentence in sentences if sentence in chosen), False
    return texts[_most_central(contents)], True


def hedge_caption(text: str) -> list[str]:
    """An English caption's sentences that deny nothing, each as a possibility."""
    affirming = (one for one in split_sentences(text) if {term.affirmed for term in terms(one)} == {True})
    return [f"It may show: {_with_stop(sentence)}" for sentence in affirming]


def _read(text: str, english: bool) -> dict[str, Content]:
    """Each sentence with its content words.

    In a language whose negations are not read, "no effusion" would vote for "effusion", so only whole sentences count.
    """
    parts = (part.strip() for whole in split_sentences(text) for part in _AFTER_WIDE_STOP.split(whole))
    return {part: terms(part) if english else frozenset([part]) for part in parts if part}


def _with_stop(sentence: str) -> str:
    return f"{sentence}." if sentence[-1].isalnum() or sentence[-1] == ")" else sentence


def _most_central(contents: Sequence[Content]) -> int:
    """The place of the text with the best F1 against all, where a nearer one is likelier to be right."""

    def expected_f1(ours: Content) -> float:
        return sum(
            2 * len(ours & theirs) / max(1, len(ours) + len(theirs)) / rank**RANK_DECAY
            for rank, theirs in enumerate(contents, 1)
        )

    return max(range(len(contents)), key=lambda place: expected_f1(contents[place]))
