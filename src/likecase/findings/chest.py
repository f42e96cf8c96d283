"""Decides whether reports are English chest radiograph reports, for metrics, probes, grounding and pages alike."""

from collections.abc import Iterable

from likecase.core.errors import UserError
from likecase.findings.labeler import label_findings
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
# On IU X-ray, 99% of the findings and 27% of the impressions mention one. Under 1% of ARCH's captions do.
LEAST_SHARE = 0.1
SAMPLE = 2000
REMEDY = "Take findings, chexbert and radgraph out of the metrics; bleu, rouge and cosine still apply."


def are_chest_reports(texts: Iterable[str]) -> bool:
    """Whether the texts are about the chest and in English, the one language that the findings rules read."""
    listed = list(texts)
    return _chest_share(listed) >= LEAST_SHARE and detect_language(listed) == ENGLISH


def check_chest_references(references: Iterable[str]) -> None:
    """Refuses chest metrics for references that are not English chest reports."""
    listed = list(references)
    if (language := detect_language(listed)) != ENGLISH:
        raise UserError(
            f"The references seem to be in {NAMES[language]}. Chest metrics read English, and in another language "
            f"would take a denied finding for a stated one. {REMEDY}"
        )
    if (share := _chest_share(listed)) < LEAST_SHARE:
        raise UserError(
            f"Only {share:.0%} of the references mention a chest observation, so they seem to describe another organ "
            "or to be in another language than English. Chest metrics would read both sides as normal and score "
            f"perfectly. {REMEDY}"
        )


def _chest_share(texts: list[str]) -> float:
    """The share of a sample of the texts that mention a chest observation, whether present or absent."""
    sample = texts[:: 1 + len(texts) // SAMPLE]
    return float(label_findings(sample)[CHEST_ONLY].notna().any(axis="columns").mean()) if sample else 0.0
