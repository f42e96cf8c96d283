"""Findings and impression from a free-text report.

Only a known header starts a section, so that "Lungs:" inside the findings stays a part of them.
"""

import re
from collections.abc import Iterator

from likecase.config.datasets import Section

NAMES = {
    "impression": r"(?:findings?[ ]*(?:and|&|/|,)[ ]*)?(?:final[ ])?(?:im?pres+ions?|conclusions?)",
    "findings": r"(?:chest[ ]|radiographic[ ])?(?:findings?|findngs|finidngs|findins)",
    "other": r"""
        (?:(?:clinical|patient|medical)[ ])?(?:history|indications?|information)|reason[ ]for[ ](?:\w+[ ])?\w+
        |(?:type[ ]of[ ])?exam(?:ination)?|study|procedure|technique|comparisons?(?:[ ](?:exam|film|study|studies)s?)?
        |reference[ ]exam(?:ination)?|recommendations?(?:\(s\))?|notifications?|(?:final[ ])?addendum|comments?
        |wet[ ]read(?:[ ]version[ ]\#\d)?|provisional[ ]findings[ ]impression[ ]\(pfi\)|pfi|date|cc
        |(?:electronically[ ])?signed(?:[ ]by)?|dictated[ ]by""",
}
VIEW = r"chest|portable|pa|ap|frontal|lateral|views?|radiographs?|upright|supine|ribs?"
VIEW_WORD = rf"(?:{VIEW}|and|of|the|one|two|single|semi|erect|lat|x|ray|film|\d)\b"
HEADER = re.compile(
    r"\b(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in NAMES.items()) + r")[ \t]*(?P<colon>:|$)"
    rf"|^[ \t]*(?P<view>(?:{VIEW_WORD}[ ,/()-]{{0,3}}){{1,12}}):"
    r"|^[ \t]*(?P<rule>final[ ]report|_{10,}|-{10,})[ \t]*$",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def extract_section(report: str, section: Section) -> str:
    sections = parse_sections(report)
    return " ".join(sections[name] for name in ("findings", "impression") if section in (name, "both")).strip()


def parse_sections(report: str) -> dict[str, str]:
    """`findings` and `impression`, each on one line, or blank.

    As in MIMIC-CXR's official parser, a joint header counts as the impression, the last of repeated sections wins,
    and a header that names the view stands for the findings.
    """
    report = "\n".join(report.splitlines())
    headers = list(_headers(report))
    ends = [header.start() for _, header in headers[1:]] + [len(report)]
    found = {}
    for (kind, header), end in zip(headers, ends, strict=False):
        if text := " ".join(report[header.end() : end].split()):
            found[kind] = text
    return {"findings": found.get("findings") or found.get("view", ""), "impression": found.get("impression", "")}


def _headers(report: str) -> Iterator[tuple[str, re.Match[str]]]:
    matches = list(HEADER.finditer(report))
    # Where headers have capitals, a small "findings:" at a line's start is the middle of a wrapped sentence.
    capitalised = any(match["colon"] and match[0][0].isupper() for match in matches)
    current, seen = "", set()
    for match in matches:
        kind = next(name for name in (*NAMES, "view", "rule") if match[name])
        name = match[kind]
        before = report[max(0, match.start() - 80) : match.start()].rstrip(" \t")
        starts_line = not before or before.endswith("\n")
        starts_sentence = before.endswith("\n\n") or before.rstrip()[-1:] in ("", ".", "!", "?")
        if kind == "view":
            is_header = current not in ("findings", "impression") and bool(re.search(VIEW, name, re.IGNORECASE))
        elif kind == "rule":
            is_header = True
        elif not match["colon"]:
            is_header = starts_line and name[0].isupper()
        elif name[0].islower() and capitalised:
            is_header = starts_sentence
        elif starts_line or starts_sentence:
            is_header = True
        else:
            # A report on one line needs these, but "Other Findings:" must not replace the findings.
            is_header = name.isupper() if kind == "other" else kind not in seen
        if is_header:
            current = kind
            seen.add(kind)
            yield kind, match
