"""The refusal of chest metrics for reports that are not English chest radiograph reports."""

from collections.abc import Iterable

from likecase.core.errors import UserError
from likecase.findings.labeler import label_findings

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
LEAST_SHARE = 0.1
SAMPLE = 2000


def check_chest_references(references: Iterable[str]) -> None:
    """Raises UserError if hardly any reference mentions a chest observation, whether present or absent."""
    texts = list(references)
    sample = texts[:: 1 + len(texts) // SAMPLE]
    share = label_findings(sample)[CHEST_ONLY].notna().any(axis="columns").mean()
    if share < LEAST_SHARE:
        raise UserError(
            f"Only {share:.0%} of the references mention a chest observation, so they seem to describe another organ "
            "or to be in another language than English. Chest metrics would read both sides as normal and score "
            "perfectly. Take findings, chexbert and radgraph out of the metrics; bleu, rouge and cosine still apply."
        )
