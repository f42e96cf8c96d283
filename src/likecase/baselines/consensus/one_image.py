"""Which of another patient's sentences could be true of one new image."""

import re

from likecase.findings.phrases import any_of

_EARLIER_STUDY = [
    *("stable", "stability", "unchanged", "changed?", "similar", "prior", r"previous\w*", "interval", "since"),
    *(r"compar\w+", "again", "still", "now", r"new(?:ly)?", r"persist\w*", r"remain\w*", r"continue\w*", "residual"),
    *(r"re-?demonstrat\w+", r"improv\w+", r"worse\w*", r"progress\w+", r"resol\w+", r"increasing", "decreasing"),
    *("(?:has|have) (?:been |\\w+ly )?\\w+ed", "removal", "removed", "placement", r"develop\w+", "today"),
]
_BEYOND_THE_IMAGE = [
    *("known", "history", "patient", "ct", "mri", r"recommend\w*", r"correlat\w+", r"follow-? ?up", "discussed"),
    *("views?", "projections?", r"lateral (?:radiograph|image|film|chest|exam)\w*", "(?:on the|and) lateral"),
]
_ELSEWHERE_IN_THE_REPORT = [
    *("otherwise", "other", "also", "additional(?:ly)?", "remainder", "above"),
    *("associated", "adjacent", "underlying", "superimposed", "secondary", "resultant"),
]
_COUNTED = [r"[a-z]?\d+\w{0,2}", "first", "second", "third", "(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf)th"]
_MEASUREMENT = any_of([r"\d*[cm]m", "(?:centi|milli)met(?:er|re)s?", r"measur\w+"])
_WORDS = any_of([*_EARLIER_STUDY, *_BEYOND_THE_IMAGE, *_ELSEWHERE_IN_THE_REPORT, *_COUNTED])
_LEANS_BACK = any_of(["this", "these", "it", "they", "specifically", "however", "but", "and"])
_REDACTED = re.compile(r"xxx|___|\[")


def stands_alone(sentence: str) -> bool:
    """False for comparisons, measurements, redactions, and sentences that lean on another."""
    lower = sentence.lower()
    return not (is_measured(lower) or _WORDS.search(lower) or _LEANS_BACK.match(lower) or _REDACTED.search(lower))


def is_measured(sentence: str) -> bool:
    return bool(_MEASUREMENT.search(sentence.lower()))
