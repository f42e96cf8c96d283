"""The support check: each sentence of a draft against the neighbours' sentences and the concepts."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from likecase.consensus.notices import NOTICES
from likecase.findings.chest import are_chest_reports
from likecase.findings.clauses import DENIED, clauses
from likecase.findings.mentions import Mention, sentence_mentions
from likecase.findings.phrases import SHOWN_BY, SIDES
from likecase.findings.terms import Term, placed_terms, terms
from likecase.records import Draft, Neighbour, Source, Support
from likecase.text.sentences import split_sentences

# Of a sentence's content words: the share that the evidence must hold, and the share that makes a sentence its source.
KNOWN_SHARE = 0.8
SOURCE_SHARE = 0.5
MOST_LINKS = 5
# A report's later uses of one word are not looked at.
MOST_USES = 50
_WORST_FIRST = ("contradicted", "unsupported", "disputed", "supported")


class Report:
    """A neighbour's sentences, indexed so that checking a claim takes no longer in a long report."""

    def __init__(self, neighbour: Neighbour, chest: bool) -> None:
        self.sources = [Source(case_id=neighbour.case_id, sentence=one) for one in split_sentences(neighbour.text)]
        self.said: dict[Mention, Source] = {}
        """The first sentence with each kind of mention."""
        self._places: dict[str, list[int]] = {}
        for place, source in enumerate(self.sources):
            for mention in sentence_mentions(source.sentence) if chest else ():
                self.said.setdefault(mention._replace(start=0, end=0), source)
            for term in terms(source.sentence):
                self._places.setdefault(term.lemma, []).append(place)

    def sharing(self, lemmas: set[str]) -> list[Source]:
        """The sentences that have enough of these words to be their source."""
        counts = Counter(place for lemma in lemmas for place in set(self._places.get(lemma, [])[:MOST_USES]))
        return [self.sources[place] for place in sorted(counts) if counts[place] >= SOURCE_SHARE * len(lemmas)]


class Verdict(NamedTuple):
    """The evidence for and against one claim, with at most one sentence from each neighbour."""

    sources: list[Source]
    against: list[Source]
    concepts: list[str]

    @property
    def status(self) -> str:
        if self.sources:
            return "disputed" if len(self.against) > len(self.sources) else "supported"
        # A concept may come from a denial ("no pleural effusion"), so it never outweighs a neighbour.
        return "contradicted" if self.against else "supported" if self.concepts else "unsupported"


def check_support(draft: Draft, neighbours: Sequence[Neighbour], chest: bool | None = None) -> Draft:
    """The draft with `support` filled in. Chest reports are compared by their findings, other texts by their words."""
    return draft.model_copy(update={"support": check_sentences(draft.text, neighbours, draft.concepts, chest)})


def check_sentences(
    text: str, neighbours: Sequence[Neighbour], concepts: Sequence[str] = (), chest: bool | None = None
) -> list[Support]:
    if chest is None:
        chest = are_chest_reports(neighbour.text for neighbour in neighbours)
    reports = [Report(neighbour, chest) for neighbour in neighbours]
    known = frozenset().union(*(terms(source.sentence) for report in reports for source in report.sources))
    sentences = (sentence for sentence in split_sentences(text) if sentence not in NOTICES)
    checked = (_check(sentence, reports, known, concepts, chest) for sentence in sentences)
    return [support for support in checked if support]


def _check(
    sentence: str, reports: list[Report], known: frozenset[Term], concepts: Sequence[str], chest: bool
) -> Support | None:
    mentions = sentence_mentions(sentence) if chest else ()
    verdicts = [_by_finding(mention, reports, concepts) for mention in mentions]
    if rest := _unexplained_terms(sentence, mentions):
        verdicts.append(_by_words(rest, reports, known, concepts))
    if not verdicts:
        return None
    sources = [source for verdict in verdicts for source in verdict.sources]
    linked = [*(source.sentence for source in sources), *(name for verdict in verdicts for name in verdict.concepts)]
    backed = set().union(*map(_sides, linked))
    if "both" not in backed and (_sides(sentence) & {"left", "right"}) - backed:
        verdicts.append(Verdict([], [source for source in sources if _sides(source.sentence)], []))
    sources.sort(key=lambda source: source.sentence != sentence)
    return Support.model_validate(
        {
            "sentence": sentence,
            "status": min((verdict.status for verdict in verdicts), key=_WORST_FIRST.index),
            "sources": _first_distinct(sources),
            "against": _first_distinct([source for verdict in verdicts for source in verdict.against]),
            "concepts": list(dict.fromkeys(concept for verdict in verdicts for concept in verdict.concepts)),
        }
    )


@lru_cache(maxsize=2**12)
def _sides(sentence: str) -> frozenset[str]:
    return frozenset(side for side, _, _ in SIDES.find(sentence.lower()))


def _first_distinct(sources: list[Source]) -> list[Source]:
    return list({(source.case_id, source.sentence): source for source in sources}.values())[:MOST_LINKS]


def _by_finding(claim: Mention, reports: list[Report], concepts: Sequence[str]) -> Verdict:
    verdict = Verdict([], [], [c for c in concepts if any(_states(other, claim) for other in sentence_mentions(c))])
    for report in reports:
        # In this order, "left nodule, lungs otherwise clear" backs both of its statements but not "no nodule".
        for relation, links in ((_states, verdict.sources), (_opposes, verdict.against), (_implies, verdict.sources)):
            if source := next((source for other, source in report.said.items() if relation(other, claim)), None):
                links.append(source)
                break
    return verdict


def _states(other: Mention, claim: Mention) -> bool:
    if (other.polarity == DENIED) != (claim.polarity == DENIED):
        return False
    if claim.polarity == DENIED:
        return other.finding == claim.finding and {other.side, claim.side} != {"left", "right"}
    same_side = claim.side is None or other.side in (claim.side, "both") or (other.side, claim.side) == (None, "both")
    return same_side and other.finding in (claim.finding, *SHOWN_BY.get(claim.finding, ()))


def _opposes(other: Mention, claim: Mention) -> bool:
    opposite_sides = {other.side, claim.side} == {"left", "right"}
    if other.polarity != DENIED and claim.polarity != DENIED:
        return other.finding == claim.finding and opposite_sides
    denial, finding = (other, claim) if other.polarity == DENIED else (claim, other)
    return finding.polarity != DENIED and finding.finding in (denial.finding, *denial.covers) and not opposite_sides


def _implies(other: Mention, claim: Mention) -> bool:
    """Two denials of which one covers the other, such as "the lungs are clear" and "no consolidation"."""
    both_deny = other.polarity == claim.polarity == DENIED
    return both_deny and (claim.finding in other.covers or other.finding in claim.covers)


def _unexplained_terms(sentence: str, mentions: Sequence[Mention]) -> frozenset[Term]:
    """The content words of the clauses that name no finding."""
    starts = [clause.start for clause in clauses(sentence)]
    explained = {bisect(starts, mention.start) for mention in mentions}
    return frozenset(term for term, at, _ in placed_terms(sentence) if bisect(starts, at) not in explained)


def _by_words(
    claim: frozenset[Term], reports: list[Report], known: frozenset[Term], concepts: Sequence[str]
) -> Verdict:
    behind = [concept for concept in concepts if terms(concept) and terms(concept) <= claim]
    in_concepts = frozenset().union(*map(terms, behind))
    sources, against = [], []
    for report in reports:
        if not (close := report.sharing({term.lemma for term in claim})):
            continue
        source = max(close, key=lambda source: len(claim & terms(source.sentence)))
        said = terms(source.sentence)
        if any(Term(term.lemma, not term.affirmed) in said for term in claim - said):
            against.append(source)
        elif len(claim & known | in_concepts) >= KNOWN_SHARE * len(claim):
            sources.append(source)
    return Verdict(sources, against, behind if sources or len(in_concepts) >= KNOWN_SHARE * len(claim) else [])
