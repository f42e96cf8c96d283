"""The support check: each sentence of a draft against the neighbours' sentences and the concepts."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from likecase.consensus.notices import NOTICES
from likecase.findings.chest import are_chest_reports
from likecase.findings.clauses import DENIED, clauses
from likecase.findings.mentions import Mention, sentence_mentions
from likecase.findings.phrases import QUALIFIED, SHOWN_BY, SIDES
from likecase.findings.terms import Term, placed_terms, terms
from likecase.records import Draft, Neighbour, Source, Support
from likecase.text.sentences import split_sentences

# Of a sentence's content words: the share that the evidence must hold, and the share that makes a sentence its source.
KNOWN_SHARE = 0.8
SOURCE_SHARE = 0.5
# One word in common, such as "lung", says nothing unless it is the whole claim.
LEAST_SHARED = 2
MOST_LINKS = 5
# A report's later uses of one word are not looked at.
MOST_USES = 50
_WORST_FIRST = ("contradicted", "unsupported", "disputed", "supported")
_ONE_SIDE = frozenset({"left", "right"})
_SIDE_BEFORE = re.compile(r"\b(left|right) $", re.IGNORECASE)
_WAS_THERE = re.compile(r"\b(?:resol|remov)", re.IGNORECASE)


class Report:
    """A neighbour's sentences, indexed so that checking a claim takes no longer in a long report."""

    def __init__(self, neighbour: Neighbour, chest: bool) -> None:
        self.sources = [Source(case_id=neighbour.case_id, sentence=one) for one in split_sentences(neighbour.text)]
        self.said: dict[Mention, Source] = {}
        """The first sentence with each kind of mention."""
        self._places: dict[str, list[int]] = {}
        for place, source in enumerate(self.sources):
            mentions = _mentions(source.sentence) if chest else ()
            for mention in mentions:
                self.said.setdefault(mention._replace(start=0, end=0), source)
            # The words that name a finding speak of it alone: "pleural effusion" is no source for "pleural line".
            taken = {at for one in mentions if one.polarity != DENIED for at in range(one.start, one.end)}
            for lemma in {term.lemma for term, at, _ in placed_terms(source.sentence) if at not in taken}:
                self._places.setdefault(lemma, []).append(place)

    def sharing(self, lemmas: set[str]) -> list[Source]:
        """The sentences that have enough of these words to be their source."""
        counts = Counter(place for lemma in lemmas for place in self._places.get(lemma, [])[:MOST_USES])
        least = max(SOURCE_SHARE * len(lemmas), min(LEAST_SHARED, len(lemmas)))
        # Sizes and sides, as in "small right", can be said of anything.
        subjects = {lemma for lemma in lemmas if not QUALIFIED.fullmatch(lemma)} or lemmas
        on_subject = {place for lemma in subjects for place in self._places.get(lemma, [])[:MOST_USES]}
        return [self.sources[place] for place in sorted(on_subject) if counts[place] >= least]


class Verdict(NamedTuple):
    """The evidence for and against one claim, with at most one sentence from each neighbour."""

    sources: list[Source]
    against: list[Source]
    concepts: list[str]
    words: str
    """The words of the sentence that make the claim."""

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
    mentions = _mentions(sentence) if chest else ()
    verdicts = [_by_finding(mention, sentence, reports, concepts) for mention in mentions]
    if rest := _unexplained_terms(sentence, mentions):
        verdicts.append(_by_words(rest, reports, known, concepts))
    if not verdicts:
        return None
    return _cite(sentence, [*verdicts, *_by_side(sentence, mentions, verdicts)])


def _by_side(sentence: str, mentions: Sequence[Mention], verdicts: list[Verdict]) -> list[Verdict]:
    """A claim of its own for any side that none of the sentence's sources names."""
    sources = [source for verdict in verdicts for source in verdict.sources]
    linked = [*(source.sentence for source in sources), *(name for verdict in verdicts for name in verdict.concepts)]
    backed = set().union(*map(_sides, linked))
    denials = [(one.side, verdict) for one, verdict in zip(mentions, verdicts, strict=False) if one.polarity == DENIED]
    opposed = _in_turn([verdict.against for side, verdict in denials if side in _ONE_SIDE])
    # "The lungs are clear" holds for the left one, unless a neighbour has a finding there or the draft says it had.
    if not opposed and not _WAS_THERE.search(sentence):
        backed.update(side for side, _ in denials if side in _ONE_SIDE)
    if "both" in backed or not (sides := (_sides(sentence) & _ONE_SIDE) - backed):
        return []
    against = opposed or _in_turn([[source for source in sources if _sides(source.sentence)]])
    return [Verdict([], against, [], ", ".join(sorted(sides)))]


def _cite(sentence: str, verdicts: list[Verdict]) -> Support:
    """A sentence has the status of its worst claim, and cites only the claims that have this status.

    The sources of its other claims would stand under "unsupported" as if they said all of it.
    """
    status = min((verdict.status for verdict in verdicts), key=_WORST_FIRST.index)
    deciding = [verdict for verdict in verdicts if verdict.status == status]
    # A neighbour may back one claim and oppose another, so votes can be counted only for a single claim.
    contested = max(deciding, key=lambda verdict: (bool(verdict.against), len(verdict.against) - len(verdict.sources)))
    if status == "disputed":
        deciding = [contested]
    against = _in_turn([one.against for one in deciding]) if status == "contradicted" else contested.against
    opponents = {source.case_id for source in against}
    sources = [one for one in _in_turn([verdict.sources for verdict in deciding]) if one.case_id not in opponents]
    sources.sort(key=lambda source: source.sentence != sentence)
    part = "; ".join(dict.fromkeys(verdict.words for verdict in deciding))
    return Support.model_validate(
        {
            "sentence": sentence,
            "status": status,
            # The side with more votes stays the longer list.
            "sources": sources[: MOST_LINKS - (status == "disputed")],
            "against": against[:MOST_LINKS],
            "concepts": list(dict.fromkeys(concept for verdict in deciding for concept in verdict.concepts)),
            "part": part if status != "supported" and len(deciding) < len(verdicts) else "",
        }
    )


@lru_cache(maxsize=2**12)
def _mentions(sentence: str) -> tuple[Mention, ...]:
    """The labeler gives no side to a structure, as in "the left lung is clear"."""
    found = []
    for mention in sentence_mentions(sentence):
        if not mention.side and (side := _SIDE_BEFORE.search(sentence, max(0, mention.start - 6), mention.start)):
            mention = mention._replace(side=side[1].lower(), start=side.start())
        found.append(mention)
    return tuple(found)


@lru_cache(maxsize=2**12)
def _sides(sentence: str) -> frozenset[str]:
    return frozenset(side for side, _, _ in SIDES.find(sentence.lower()))


def _in_turn(claims: list[list[Source]]) -> list[Source]:
    """Each claim's first source, then each one's second, and so on, so that a short list leaves out no claim."""
    return list({(one.case_id, one.sentence): one for turn in zip_longest(*claims) for one in turn if one}.values())


def _by_finding(claim: Mention, sentence: str, reports: list[Report], concepts: Sequence[str]) -> Verdict:
    words = sentence[claim.start : claim.end]
    if claim.side in _ONE_SIDE and claim.side not in _sides(words):
        words = f"{words} ({claim.side})"
    behind = [concept for concept in concepts if any(_states(other, claim) for other in _mentions(concept))]
    verdict = Verdict([], [], behind, words)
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
        return other.finding == claim.finding and other.side in (claim.side, None, "both")
    same_side = claim.side is None or other.side in (claim.side, "both") or (other.side, claim.side) == (None, "both")
    return same_side and other.finding in (claim.finding, *SHOWN_BY.get(claim.finding, ()))


def _opposes(other: Mention, claim: Mention) -> bool:
    opposite_sides = {other.side, claim.side} == _ONE_SIDE
    if other.polarity != DENIED and claim.polarity != DENIED:
        return other.finding == claim.finding and opposite_sides
    denial, finding = (other, claim) if other.polarity == DENIED else (claim, other)
    return finding.polarity != DENIED and finding.finding in (denial.finding, *denial.covers) and not opposite_sides


def _implies(other: Mention, claim: Mention) -> bool:
    """Two denials of which one covers the other, such as "the lungs are clear" and "no consolidation"."""
    both_deny = other.polarity == claim.polarity == DENIED
    related = claim.finding in (other.finding, *other.covers) or other.finding in claim.covers
    return both_deny and related and {other.side, claim.side} != _ONE_SIDE


def _unexplained_terms(sentence: str, mentions: Sequence[Mention]) -> dict[Term, str]:
    """The content words of the clauses that name no finding, each as it is written."""
    starts = [clause.start for clause in clauses(sentence)]
    explained = {bisect(starts, mention.start) for mention in mentions}
    return {term: sentence[at:to] for term, at, to in placed_terms(sentence) if bisect(starts, at) not in explained}


def _by_words(
    words: dict[Term, str], reports: list[Report], known: frozenset[Term], concepts: Sequence[str]
) -> Verdict:
    claim = frozenset(words)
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
    is_backed = sources or len(in_concepts) >= KNOWN_SHARE * len(claim)
    return Verdict(sources, against, behind if is_backed else [], " ".join(words.values()))
