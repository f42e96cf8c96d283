"""Words before a colon that govern what follows it, as "There is no evidence of:" does."""

import re
from collections.abc import Iterator
from typing import Literal

Government = Literal["denial", "doubt", "aside"]
"""What a lead-in makes of the findings after it. An aside, such as a history or advice, is not about the image."""

LONGEST = 160

_LISTED = r"(?: (?:any|any of|these|the following)(?: \w+){0,3})?"
_SEEN = "seen|present|identified|visible|visuali[sz]ed|detected|observed|found|evident"
_ABSENT = rf"(?:absent|not (?:{_SEEN})|ruled out|excluded)"
_KINDS: dict[Government, re.Pattern[str]] = {
    "aside": re.compile(
        r"^(?:\w+ )?(?:history|indications?|clinical (?:information|context|question)|reason for \w+(?: \w+)?"
        r"|recommendations?|recommended(?: \w+){1,2}|next steps|advice|disclaimer)$"
        rf"|\b(?:look|looks|looking|watch|check|checks|screen)(?: out)? for{_LISTED}$"
    ),
    "doubt": re.compile(
        r"\b(?:differentials?|possibilities|considerations|(?:possible|potential|probable|suspected|alternative)"
        r" (?:\w+ )?(?:causes|diagnos[ei]s|explanations|a?etiologies|conditions|findings))\b(?:(?!\bbut\b).)*$"
        r"|(?:\b(?:may|might|could|can) (?:\w+ )?(?:represent|indicate|reflect|suggest|include|be(?: \w+ \w\w)?)"
        rf"|(?:\bcannot|n't|\bnot) (?:exclude|rule out)|\b(?:suspicious|concerning) for|\bsuggestive of){_LISTED}$"
        r"|(?:^|\bfollowing (?:\w+ )?)(?:cannot|can't|could not) be (?:excluded|ruled out)$"
    ),
    "denial": re.compile(
        # Nothing between the denial and the colon may start another statement.
        r"(?:\b(?:no|none|not|cannot|without|absence|negative|against|(?:free|clear)(?= of| from))|n't)\b"
        r"(?:(?!\b(?:but|however|and|except|other than|apart|aside|after|since|chang\w+|only|sure|with)\b)[^,])*?"
        r"(?:\b(?:of|for|from|any|show|see|demonstrate|suggest|following(?: \w+){0,3})"
        rf"|,? \b(?:such as|like|including|specifically|namely)){_LISTED}$"
        rf"|\b(?:no|without|argues? against|rules out){_LISTED}$"
        rf"|^(?:\w+ )?(?:negatives|(?:negative|absent) (?:findings|signs))$|^{_ABSENT}$"
        rf"|\b(?:following|findings|abnormalities|what)(?: \w+){{0,3}} {_ABSENT}$"
    ),
}
_COLON = re.compile(r":(?!\d\d)")
SECTION = re.compile(
    r"\b(?:findings?|impression|conclusion|summary|present|positives?|lungs?|heart|pleura|bones?):", re.IGNORECASE
)
"""A heading that ends the reach of a lead-in."""


def titles(text: str) -> Iterator[tuple[str, int]]:
    """The words before each colon, back to the last stop or line break, with the place after the colon."""
    for colon in _COLON.finditer(text):
        before = text[max(0, colon.start() - LONGEST) : colon.start()]
        yield re.split(r"[.:;!?\n]", before)[-1].strip(), colon.end()


def government(title: str) -> Government | None:
    """How these words before a colon govern what follows, or None if they only name its subject."""
    words = " ".join(re.findall(r"[^\W\d_][\w']*|,", title.lower().replace("_", " ").replace("\u2019", "'")))
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(words.replace(" ,", ","))), None)
