"""Decides whether reports are English chest radiograph reports, for metrics, probes, grounding and pages alike."""

from collections.abc import Iterable
from typing import NamedTuple

from likecase.config.datasets import Declared
from likecase.core.errors import UserError
from likecase.findings.labeler import label_findings
from likecase.findings.phrases import Matcher, any_of
from likecase.text.language import ENGLISH, NAMES, detect_language

# Opacities, lesions, oedema, fractures and devices are described in every organ, so they are no evidence of a chest.
CHEST_ONLY = [
    "Enlarged Cardiomediastinum",
    "Cardiomegaly",
    "Consolidation",
    "Pneumonia",
    "Atelectasis",
    "Pneumothorax",
    "Pleural Effusion",
    "Pleural Other",
]
# Clinical notes seldom use those words. They name the examination or what it showed, or give clues of several kinds.
CHEST_FILM = any_of(
    [
        r"(?:chest|thoracic|thorax|lung) (?:x[- ]?ray|radiogra|film|roentgen)\w*",
        r"(?:x[- ]?ray|radiograph)s? of (?:the |his |her )?(?:chest|thorax|lungs)",
        r"(?:bilateral|lung|pulmonary|(?:bi)?bas(?:al|ilar)|perihilar|air[- ]?space|ground[- ]glass) opacit(?:y|ies)",
        *("cxrs?", r"cardiopulmonary (?:abnormalit|disease|process|finding)\w*"),
    ]
)
CLUES = Matcher(
    {
        "sign": [r"opacit\w+", r"opacifi\w+", "infiltrates", "ground[- ]glass", "shadowing"],
        "place": ["lungs?", "pulmonary", "chest", r"(?:upper|middle|mid|lower) (?:lobe|zone|field)s?", "perihilar"],
        "cough": [r"cough\w*", "sputum", "ha?emoptysis", "crackles", r"wheez\w+"],
        "breath": [r"dyspno?e\w+", r"tachypno?e\w+", r"breath\w*", "respiratory", "ards"],
        "oxygen": ["oxygen", "(?:sp|sa|pa|fi|p)?o2", r"(?:de)?saturations?", r"hypox\w+", r"intubat\w+"],
        "virus": [r"covid\w*", "sars", "mers", "coronavirus", "influenza"],
    }
)
# A slide of the lung may show pneumonia, and is no radiograph.
MICROSCOPY = any_of(
    ["h ?& ?e", r"(?:immuno)?stain\w*", "magnification", r"(?:immuno)?histo(?!ry|ri)\w+", r"microscop\w+"]
)
LEAST_SHARE = 0.1
SAMPLE = 2000
DETECT = Declared()


class Domain(NamedTuple):
    chest: bool
    """The texts are chest radiograph reports in English, the one language that the findings rules read."""
    language: str
    why: str
    """For a table's notes and for errors, such as "96% of the texts are about the chest"."""


def decide_domain(texts: Iterable[str], declared: Declared = DETECT) -> Domain:
    listed = list(texts)
    language = detect_language(listed) if declared.language == "auto" else declared.language
    if language != ENGLISH:
        how = "seem to be" if declared.language == "auto" else "are declared to be"
        return Domain(False, language, f"the texts {how} in {NAMES.get(language, language)}")
    if declared.domain != "auto":
        return Domain(declared.domain == "chest", language, f"the data set says `domain: {declared.domain}`")
    share = _chest_share(listed)
    return Domain(share >= LEAST_SHARE, language, f"{share:.0%} of the texts are about the chest")


def are_chest_reports(texts: Iterable[str], declared: Declared = DETECT) -> bool:
    return decide_domain(texts, declared).chest


def check_chest_references(references: Iterable[str], declared: Declared, metrics: Iterable[str]) -> None:
    """Refuses these chest metrics for references that are not English chest reports."""
    remedy = f"Take {', '.join(metrics)} out of the metrics; bleu, rouge and cosine still apply."
    domain = decide_domain(references, declared)
    if domain.language != ENGLISH:
        raise UserError(
            f"Chest metrics read English, and {domain.why}, so a denied finding would be taken for a stated one. "
            f"{remedy} If they are English, set the data set's `language: en`."
        )
    if not domain.chest:
        raise UserError(
            f"The references are not taken for chest reports: {domain.why}. For another organ or another language "
            f"than English, chest metrics would read both sides as normal and score perfectly. {remedy} If they are "
            "about the chest, set the data set's `domain: chest`."
        )


def _chest_share(texts: list[str]) -> float:
    """The share of a sample of the texts that mention a chest observation, present or absent, or hint at a film."""
    sample = [text.lower() if isinstance(text, str) else "" for text in texts[:: 1 + len(texts) // SAMPLE]]
    observed = label_findings(sample)[CHEST_ONLY].notna().any(axis="columns")
    about = [
        (seen or _hints(text)) and not MICROSCOPY.search(text) for text, seen in zip(sample, observed, strict=True)
    ]
    return sum(about) / max(1, len(about))


def _hints(text: str) -> bool:
    return bool(CHEST_FILM.search(text)) or len({kind for kind, _, _ in CLUES.find(text)}) > 1
