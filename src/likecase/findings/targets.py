"""What an image can be asked about: the observations, and the findings that belong to none."""

from collections.abc import Iterator, Sequence

import pandas as pd

from likecase.findings.clauses import DENIED
from likecase.findings.labeler import present
from likecase.findings.mentions import SIZE_NOT_GIVEN, Mention, sentence_mentions
from likecase.findings.observations import NO_FINDING
from likecase.findings.phrases import OBSERVATION_OF
from likecase.text.sentences import split_sentences

SIDES = ("left", "right", "both")


def target_of(finding: str) -> str:
    return OBSERVATION_OF.get(finding, finding)


def read_targets(texts: Sequence[str]) -> pd.DataFrame:
    """Booleans: which targets each text affirms or suspects."""
    found = {text: {target_of(mention.finding) for mention in _stated(text)} for text in set(texts)}
    names = sorted(set().union(*found.values()))
    columns = {name: [name in found[text] for text in texts] for name in names}
    return pd.DataFrame({**columns, NO_FINDING: present(texts)[:, -1]})


def stated_sides(text: str) -> dict[str, str]:
    """The side, one of `SIDES`, of each target that the text affirms or suspects and gives a side for."""
    sides: dict[str, str] = {}
    for mention in _stated(text):
        if mention.side:
            target = target_of(mention.finding)
            sides[target] = mention.side if sides.get(target, mention.side) == mention.side else "both"
    return sides


def _stated(text: str) -> Iterator[Mention]:
    """The mentions that affirm or suspect a finding. A size that is only called unchanged shows in no image."""
    for sentence in split_sentences(text):
        for mention in sentence_mentions(sentence):
            if mention.polarity != DENIED and mention.finding != SIZE_NOT_GIVEN:
                yield mention
