"""How far a denial or a doubt reaches: never past its clause.

After a comma or a dash, a size or a side starts a new clause unless an "or" follows. So "no edema, small left effusion"
affirms the effusion, but "no edema, effusion is present" denies both. Only a lead-in such as "No evidence of:" reaches
further, over the list after it.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from likecase.findings.phrases import CLAUSE_START, CUES, VERB
from likecase.text.lead_ins import SECTION, government, titles

AFFIRMED, DENIED, UNCERTAIN = 1, 0, -1
# Each mention looks at every cue of its clause, so a text with no punctuation is cut to keep the time linear.
LONGEST_CLAUSE = 600

_SPACE = re.compile(r"[^\S ]")
_CAPITAL = re.compile(r"[A-Z]+")
# An unanswered question is a doubt, whether its mark comes first ("?pneumonia") or last. An empty box denies.
_MARKS = re.compile(
    r"(?P<doubt_before>(?<!\w)\?(?= ?\w))|(?P<doubt_after>(?<=\w)\?(?=\W*$))|(?P<deny_before>^(?:\[ \]|\u2610))"
)
_LIST_END = re.compile(r"\b(?:and|or|nor)\b[^,]*$")
_UNDERSCORE = re.compile(r"(?<=[a-z])_(?=[a-z])")
# Advice on "the effusion" or "this nodule" takes it for granted.
_DEFINITE = re.compile(r"\b(?:the|this|these|known) (?:(?!(?:of|for|and|or|to|an?|is|are|has|shows?) )[\w-]+ ){0,3}$")
_OWN_STATEMENT = re.compile(r"(?:but|however|although|though|whereas|except|there)\b")
_CUE_OF = {"denial": "deny_before", "doubt": "doubt_before", "aside": "aside_lead_in"}


@dataclass(frozen=True)
class Clause:
    text: str
    start: int
    inherited: tuple[tuple[str, int, int], ...] = ()
    """The cues of the lead-ins that govern this clause."""

    @cached_property
    def cues(self) -> list[tuple[str, int, int]]:
        """The kind, start and end of each word that denies or doubts. A clause without a finding never needs them."""
        marks = [(str(mark.lastgroup), *mark.span()) for mark in _MARKS.finditer(self.text)]
        return sorted([*self.inherited, *CUES.find(self.text), *marks], key=lambda cue: cue[1])

    def polarity(self, start: int, end: int) -> int:
        """What the cues say of the words between `start` and `end` of this clause's text."""
        polarity = AFFIRMED
        for kind, cue_start, cue_end in self.cues:
            if cue_end <= start:
                if kind == "neutral":
                    polarity = AFFIRMED
                elif kind == "deny_before":
                    polarity = DENIED
                elif kind == "open_before" or (kind in ("doubt_before", "doubt_around") and polarity != DENIED):
                    polarity = UNCERTAIN
            elif cue_start >= end:
                between = self.text[end:cue_start]
                if not _one_subject(between.removesuffix(", ") if kind == "doubt_around" else between):
                    continue
                if kind == "deny_after":
                    return DENIED
                if kind in ("doubt_after", "doubt_around") and polarity != DENIED:
                    return UNCERTAIN
        return polarity

    def is_aside(self, start: int, end: int) -> bool:
        """Whether the words from `start` to `end` stand in advice, a condition or a lesson, and so report nothing."""
        for kind, cue_start, cue_end in self.cues:
            if cue_end <= start and kind == "aside_lead_in":
                return True
            if cue_end <= start and kind in ("aside_before", "aside_around"):
                # Past a comma, an aside goes on only as a list.
                _, comma, item = self.text[cue_end:start].rpartition(",")
                reaches = not comma or (not VERB.search(item) and re.search(r"\b(?:and|or)\b", item + self.text[end:]))
            else:
                between = self.text[end:cue_start]
                reaches = cue_start >= end and kind in ("aside_after", "aside_around") and _is_subject(between)
            if reaches and not _DEFINITE.search(self.text, max(0, start - 60), start):
                return True
        return False

    def denied_spans(self) -> Iterator[tuple[int, int]]:
        """The stretches of this clause's text that a denial covers, with the denial itself."""
        for number, (kind, start, end) in enumerate(self.cues):
            if kind == "deny_before":
                stops = (at for later, at, _ in self.cues[number:] if later in ("neutral", "open_before"))
                yield start, next(stops, len(self.text))
            elif kind == "deny_after":
                words = (word.start() for word in re.finditer(r"\w+", self.text[:start]))
                yield next((at for at in words if _one_subject(self.text[at:start])), start), end


def folded(sentence: str) -> str:
    """The sentence in lower case. Every character keeps its place, which `str.lower` does not promise."""
    lower = sentence.lower() if sentence.isascii() else _CAPITAL.sub(lambda match: match[0].lower(), sentence)
    text = _SPACE.sub(" ", lower).replace("\u2019", "'")
    return _UNDERSCORE.sub(" ", text) if "_" in text else text


def clauses(sentence: str) -> Iterator[Clause]:
    """Each clause of the sentence, `folded`."""
    text = folded(sentence)
    governed = list(_governed(text)) if ":" in text else []
    edges = {0, *(match.start() for match in CLAUSE_START.finditer(text)), *(end for _, _, end in governed), len(text)}
    for first, last in pairwise(sorted(edges)):
        for start in range(first, last, LONGEST_CLAUSE):
            end, inherited = min(last, start + LONGEST_CLAUSE), []
            for cue, begins, ends in governed[max(0, bisect(governed, start, key=lambda one: one[1]) - 1) :]:
                if begins >= end:
                    break
                if ends > start and (begins > start or cue == "aside_lead_in" or not _OWN_STATEMENT.match(text, start)):
                    inherited.append((cue, max(0, begins - start), max(0, begins - start)))
            yield Clause(text[start:end], start, tuple(inherited))


def _governed(text: str) -> Iterator[tuple[str, int, int]]:
    """The cue that each lead-in stands for, with the start and end of what it governs."""
    cue, start = None, 0
    for title, colon in titles(text):
        kind = government(title)
        if kind or SECTION.search(f"{title}:"):
            if cue:
                yield cue, start, max(start, text.rfind(" ", start, colon))
            cue, start = _CUE_OF[kind] if kind else None, colon
    if cue:
        yield cue, start, len(text)


def _is_subject(between: str) -> bool:
    """Whether a finding is the subject of the verb that follows these words, and has no other."""
    return _one_subject(between) and not VERB.search(between) and not re.search(r"\b(?:which|that)\b|:", between)


def _one_subject(between: str) -> bool:
    """Whether words that lie between a finding and a later cue leave the finding as that cue's subject."""
    verb = VERB.search(between)
    if between.count(":") > 1 or (verb and re.search(r",|\band\b", between[verb.end() :])):
        return False
    return "," not in between or bool(_LIST_END.search(between))
