"""A chest report composed of neighbours' sentences: what is likely present, and what is confidently normal."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from likecase.baselines.consensus.candidates import (
    LONGEST_NGRAM,
    Candidate,
    Ngram,
    count_ngrams,
    read_candidate,
    tokens_of,
)
from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.text.sentences import split_sentences

# A longer n-gram matches more rarely, so each match moves BLEU's geometric mean more.
NGRAM_WEIGHTS = (0.25, 0.55, 1.0, 1.75)
OTHER_FINDING_THRESHOLD = 0.5
BEAM, WORDINGS, NORMAL_SENTENCES = 8, 6, 100
# Findings are worded in many ways and match little, so without this the beam would drop the reports that state them.
TARGET_BONUS = 1.5
_PATHOLOGIES = frozenset(OBSERVATIONS) - {NO_FINDING, "Support Devices"}


def choose_targets(probabilities: Mapping[str, float], threshold: float) -> tuple[set[str], set[str]]:
    """What to state, and what is too likely to deny.

    Stating a label raises the expected F1 by its probability less the threshold. No Finding and the pathologies
    exclude each other, so the side with the larger gain is taken.
    """
    likely = {
        name: probability
        for name, probability in probabilities.items()
        if name != NO_FINDING and probability >= (threshold if name in OBSERVATIONS else OTHER_FINDING_THRESHOLD)
    }
    gain = sum(probability - threshold for name, probability in likely.items() if name in _PATHOLOGIES)
    normal = gain <= probabilities.get(NO_FINDING, 0) - threshold
    return set(likely) - _PATHOLOGIES if normal else set(likely), set(likely)


class Partial(NamedTuple):
    """A report in the making."""

    covered: int = 0
    worth: float = 0.0
    sentences: tuple[Candidate, ...] = ()
    topics: frozenset[str] = frozenset()


class Pool:
    """The usable sentences of one image's neighbours, and how often the neighbours use each n-gram."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._others = max(1, len(texts) - 1)
        self._reports_with: Counter[tuple[Ngram, int]] = Counter()
        self.first_source: dict[str, int] = {}
        """For each usable sentence, the place of the nearest text that has it."""
        candidates = []
        for place, text in enumerate(texts):
            usable, occurrences = _read_report(text)
            self._reports_with.update(occurrences)
            for candidate in usable:
                if candidate.text not in self.first_source:
                    self.first_source[candidate.text] = place
                    candidates.append(candidate)
        self._matches = {c: sum(self._gain(ngram, 0, count) for ngram, count in c.ngrams.items()) for c in candidates}
        self._junctions: dict[tuple[Ngram, Ngram], float] = {}

    def compose(self, stated: set[str], undeniable: set[str], word_cost: float) -> list[str]:
        """A beam search for the report that states the most targets, and then shares the most with the neighbours.

        Findings come first. A target that no usable sentence states is left out.
        """
        candidates = self._shortlist(stated, undeniable, word_cost)
        # Reports compete only with those of as many topics. Otherwise long sentences crowd out the short, better ones.
        stacks: defaultdict[int, dict[tuple[frozenset[str], Ngram], Partial]] = defaultdict(dict)
        beam, finished = [Partial()], []
        while beam:
            for partial in beam:
                for longer in self._extensions(partial, candidates, word_cost):
                    best = stacks[len(longer.topics)]
                    key = longer.topics, longer.sentences[-1].tokens[1 - LONGEST_NGRAM :]
                    if key not in best or longer[:2] > best[key][:2]:
                        best[key] = longer
            rivals = stacks.pop(min(stacks, default=0), {}).values()
            beam = sorted(rivals, key=lambda report: -report.worth - TARGET_BONUS * report.covered)[:BEAM]
            finished += beam
        report = max(finished, key=lambda report: report[:2], default=Partial())
        return [candidate.text for candidate in sorted(report.sentences, key=lambda sentence: not sentence.affirms)]

    def _shortlist(self, stated: set[str], undeniable: set[str], word_cost: float) -> list[Candidate]:
        allowed = [c for c in self._matches if c.affirms <= stated and not c.denies & undeniable]
        allowed.sort(key=lambda candidate: word_cost * len(candidate.tokens) - self._matches[candidate])
        kept: list[Candidate] = []
        kinds: Counter[frozenset[str]] = Counter()
        for candidate in allowed:
            if not candidate.affirms and kinds[candidate.topics] < WORDINGS and len(kept) < NORMAL_SENTENCES:
                kinds[candidate.topics] += 1
                kept.append(candidate)
        for target in sorted(stated):
            options = sorted((c for c in allowed if target in c.affirms), key=self._plainness, reverse=True)
            kept += [c for c in options[:WORDINGS] if c.one_sided == options[0].one_sided]
        return list(dict.fromkeys(kept))

    def _plainness(self, candidate: Candidate) -> tuple[bool, bool, int]:
        """A neighbour's side, or a word that few neighbours use, would say more than the evidence does."""
        rarest = min(self._reports_with[(token,), 0] for token in candidate.tokens)
        return not candidate.one_sided, len(candidate.affirms) == 1, rarest

    def _extensions(self, partial: Partial, candidates: list[Candidate], word_cost: float) -> list[Partial]:
        said = partial.topics.union(*(sentence.denies for sentence in partial.sentences))
        written: Counter[Ngram] = Counter()
        for sentence in partial.sentences:
            written.update(sentence.ngrams)
        tail = partial.sentences[-1].tokens[1 - LONGEST_NGRAM :] if partial.sentences else ()
        longer = []
        for candidate in candidates:
            if candidate.topics & partial.topics or candidate.topics <= said:
                continue
            matches = self._matches[candidate] + self._junction(tail, candidate.tokens[: LONGEST_NGRAM - 1])
            for ngram in written.keys() & candidate.ngrams.keys():
                count = candidate.ngrams[ngram]
                matches += self._gain(ngram, written[ngram], count) - self._gain(ngram, 0, count)
            # A set's order differs between processes, and with it the sum's last digits, which would break ties.
            worth = round(partial.worth + matches - word_cost * len(candidate.tokens), 9)
            covered, topics = partial.covered + len(candidate.affirms), partial.topics | candidate.topics
            longer.append(Partial(covered, worth, (*partial.sentences, candidate), topics))
        return longer

    def _junction(self, tail: Ngram, head: Ngram) -> float:
        """The gain from the n-grams that span two sentences."""
        if (tail, head) not in self._junctions:
            spanning = (
                tail[start:] + head[:end]
                for start in range(len(tail))
                for end in range(1, min(len(head), LONGEST_NGRAM - len(tail) + start) + 1)
            )
            self._junctions[tail, head] = sum(self._gain(ngram, 0, 1) for ngram in spanning)
        return self._junctions[tail, head]

    def _gain(self, ngram: Ngram, before: int, count: int) -> float:
        """The weighted clipped matches that more uses of an n-gram add, with a neighbour other than its source."""
        reports = 0
        for occurrence in range(before, before + count):
            reports += self._reports_with.get((ngram, occurrence), 1) - 1
        return NGRAM_WEIGHTS[len(ngram) - 1] * reports / self._others


@lru_cache(maxsize=2**12)
def _read_report(text: str) -> tuple[list[Candidate], list[tuple[Ngram, int]]]:
    usable = [candidate for sentence in split_sentences(text) if (candidate := read_candidate(sentence))]
    counts = count_ngrams(tokens_of(text))
    return usable, [(ngram, occurrence) for ngram, count in counts.items() for occurrence in range(count)]
