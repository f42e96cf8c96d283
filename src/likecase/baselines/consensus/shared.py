"""A draft from captions that may name different diagnoses: only what most of them say."""

import re
from collections import Counter
from collections.abc import Sequence

from likecase.baselines.consensus.notices import DISAGREE, NOTHING_SHARED, SHARED
from likecase.baselines.consensus.one_image import is_measured
from likecase.findings.terms import Term, placed_terms, terms
from likecase.text.sentences import split_sentences

AGREEING_SHARE = 0.5
MOST_PHRASES = 8
_AFTER_WIDE_STOP = re.compile(r"(?<=[\u3002\uff01\uff1f])")


def compose_verbatim(texts: Sequence[str]) -> list[str]:
    """The sentences that most texts have word for word, after a notice unless those are most of what they say.

    This serves languages whose negations are not read: there, "no effusion" would count as a vote for "effusion".
    """
    reports = [
        [part for whole in split_sentences(text) for part in map(str.strip, _AFTER_WIDE_STOP.split(whole)) if part]
        for text in texts
    ]
    votes = Counter(sentence for report in reports for sentence in dict.fromkeys(report))
    chosen = [sentence for sentence, count in votes.items() if 2 * count > len(texts)]
    agreeing = sum(sum(map(chosen.count, report)) > AGREEING_SHARE * len(report) for report in reports)
    return chosen if 2 * agreeing > len(texts) else [DISAGREE, *(chosen or [NOTHING_SHARED])]


def compose_shared(texts: Sequence[str]) -> list[str]:
    """Sentences whose every content word most texts have. Where those say little, a notice and the shared phrases."""
    captions = [split_sentences(text) for text in texts]
    vocabularies = [frozenset().union(*map(terms, caption)) for caption in captions]
    votes = Counter(term for vocabulary in vocabularies for term in vocabulary)
    shared = {term for term, count in votes.items() if 2 * count > len(texts)}

    everything = [sentence for caption in captions for sentence in caption]
    chosen: list[str] = []
    said: set[Term] = set()
    for sentence in sorted(everything, key=lambda sentence: -len(terms(sentence))):
        own = terms(sentence)
        # A long list of words can each be common without any majority having said them together.
        backers = sum(own <= vocabulary for vocabulary in vocabularies)
        if 2 * backers > len(texts) and 2 * len(own - said) > len(own) and not is_measured(sentence):
            chosen.append(sentence if sentence.endswith((".", "!", "?")) else f"{sentence}.")
            said |= own
    agreeing = sum(len(said & vocabulary) > AGREEING_SHARE * len(vocabulary) for vocabulary in vocabularies)
    if 2 * agreeing > len(texts):
        return chosen
    if phrases := _phrases(everything, shared - said):
        return [DISAGREE, *chosen, f"{SHARED} {', '.join(phrases)}."]
    return [DISAGREE, *(chosen or [NOTHING_SHARED])]


def _phrases(sentences: Sequence[str], shared: set[Term]) -> list[str]:
    """Runs of adjacent affirmed shared words, longest first, with no word twice."""
    runs: list[tuple[str, set[Term]]] = []
    for sentence in sentences:
        first = last = -2
        for term, start, end in placed_terms(sentence):
            if term.affirmed and term in shared and len(term.lemma) > 2 and term.lemma[0].isalpha():
                joins = start == last + 1 and sentence[last] == " "
                first, last = first if joins else start, end
                runs.append((sentence[first:last], {term} | (runs[-1][1] if joins else set())))
    phrases: list[str] = []
    said: set[Term] = set()
    for phrase, own in sorted(runs, key=lambda run: -len(run[1])):
        if not own & said:
            phrases.append(phrase)
            said |= own
    return phrases[:MOST_PHRASES]
