"""A heading that names a finding, as in "Consolidation: both lungs are clear", states only what its answer does."""

import re
from collections.abc import Sequence

from likecase.findings.clauses import AFFIRMED, DENIED, UNCERTAIN
from likecase.findings.phrases import ANSWERS, QUALIFIED

_REST = re.compile(r"(?:[ /&,-]+\w+){0,4}(?: ?\([^()]{0,60}\))?\**:(?!\d\d)(?P<answer>[^:;]{0,300})")
_BEFORE = re.compile(r"[:;.,]")
_CONTRAST = re.compile(r"\b(?:but|however|although|except)\b")


def answer_span(text: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the answer stands, if the words from `start` to `end` of a lower-case sentence are in a heading.

    "Small left effusion:" is a statement, whatever follows it.
    """
    rest = _REST.match(text, end)
    if not rest:
        return None
    before = _BEFORE.split(text[max(0, start - 80) : start])[-1]
    return None if QUALIFIED.search(f"{before} {text[end : rest.start('answer')]}") else rest.span("answer")


def read_answer(answer: str, stated: Sequence[int], can_be_normal: bool) -> int | None:
    """The polarity that an answer gives its heading, or None if it says nothing.

    `stated` are the places in `answer` of the findings that it affirms or suspects. A device `can_be_normal`, and is
    still there.
    """
    for kind, start, _ in ANSWERS.find(answer):
        if kind == "affirms" or (kind != "doubts" and any(at < start for at in stated)):
            break
        if kind != "normal":
            return {"denies": DENIED, "doubts": UNCERTAIN}.get(kind)
        if not (can_be_normal or stated or _CONTRAST.search(answer)):
            return DENIED
    return AFFIRMED if re.search(r"[\w+\u2705\u2713\u2714]", answer) else None
