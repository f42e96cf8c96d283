"""What an image can be asked about: the observations, and the findings that belong to none."""

from collections.abc import Sequence

import pandas as pd

from likecase.findings.clauses import DENIED
from likecase.findings.labeler import present
from likecase.findings.mentions import SIZE_NOT_GIVEN, sentence_mentions
from likecase.findings.observations import NO_FINDING
from likecase.findings.phrases import OBSERVATION_OF
from likecase.text.sentences import split_sentences


def target_of(finding: str) -> str:
    return OBSERVATION_OF.get(finding, finding)


def read_targets(texts: Sequence[str]) -> pd.DataFrame:
    """Booleans: which targets each text affirms or suspects. A size that is only called unchanged shows in no image."""
    found = {
        text: {
            target_of(mention.finding)
            for sentence in split_sentences(text)
            for mention in sentence_mentions(sentence)
            if mention.polarity != DENIED and mention.finding != SIZE_NOT_GIVEN
        }
        for text in set(texts)
    }
    names = sorted(set().union(*found.values()))
    columns = {name: [name in found[text] for text in texts] for name in names}
    return pd.DataFrame({**columns, NO_FINDING: present(texts)[:, -1]})
