"""The support check: each sentence of a draft against the neighbours' sentences and the concepts."""

from collections.abc import Sequence
from typing import NamedTuple

from likecase.baselines.consensus.notices import NOTICES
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
_WORST_FIRST = ("contradicted", "unsupported", "disputed", "supported")

Report = list[Source]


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
    reports = [
        [Source(case_id=neighbour.case_id, sentence=sentence) for sentence in split_sentences(neighbour.text)]
        for neighbour in neighbours
    ]
    sentences = (sentence for sentence in split_sentences(text) if sentence not in NOTICES)
    checked = (_check(sentence, reports, concepts, chest) for sentence in sentences)
    return [support for support in checked if support]


def _check(sentence: str, reports: list[Report], concepts: Sequence[str], chest: bool) -> Support | None:
    mentions = sentence_mentions(sentence) if chest else ()
    verdicts = [_by_finding(mention, reports, concepts) for mention in mentions]
    if rest := _unexplained_terms(sentence, mentions):
        verdicts.append(_by_words(rest, reports, concepts))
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


def _sides(sentence: str) -> set[str]:
    return {side for side, _, _ in SIDES.find(sentence.lower())}


def _first_distinct(sources: list[Source]) -> list[Source]:
    return list({(source.case_id, source.sentence): source for source in sources}.values())[:MOST_LINKS]


def _by_finding(claim: Mention, reports: list[Report], concepts: Sequence[str]) -> Verdict:
    verdict = Verdict([], [], [c for c in concepts if any(_states(other, claim) for other in sentence_mentions(c))])
    for report in reports:
        said = [(source, other) for source in report for other in sentence_mentions(source.sentence)]
        # In this order, "left nodule, lungs otherwise clear" backs both of its statements but not "no nodule".
        for relation, links in ((_states, verdict.sources), (_opposes, verdict.against), (_implies, verdict.sources)):
            if source := next((source for source, other in said if relation(other, claim)), None):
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
    spans = [(clause.start, clause.start + len(clause.text)) for clause in clauses(sentence)]
    bare = [(start, end) for start, end in spans if not any(start <= mention.start < end for mention in mentions)]
    return frozenset(term for term, at, _ in placed_terms(sentence) if any(start <= at < end for start, end in bare))


def _by_words(claim: frozenset[Term], reports: list[Report], concepts: Sequence[str]) -> Verdict:
    behind = [concept for concept in concepts if terms(concept) and terms(concept) <= claim]
    in_concepts = frozenset().union(*map(terms, behind))
    known = in_concepts.union(*(terms(source.sentence) for report in reports for source in report))
    lemmas = {term.lemma for term in claim}
    sources, against = [], []
    for report in reports:
        close = [(source, terms(source.sentence)) for source in report]
        close = [pair for pair in close if len(lemmas & {term.lemma for term in pair[1]}) >= SOURCE_SHARE * len(lemmas)]
        close.sort(key=lambda pair: -len(claim & pair[1]))
        if not close:
            continue
        source, said = close[0]
        if any(Term(term.lemma, not term.affirmed) in said for term in claim - said):
            against.append(source)
        elif len(claim & known) >= KNOWN_SHARE * len(claim):
            sources.append(source)
    return Verdict(sources, against, behind if sources or len(in_concepts) >= KNOWN_SHARE * len(claim) else [])
