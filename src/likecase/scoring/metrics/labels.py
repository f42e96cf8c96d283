"""F1 over the 14 CheXpert observations, whichever labeler found them."""

from collections.abc import Iterable, Iterator

import numpy as np

from likecase.findings.labeler import label_findings
from likecase.findings.observations import FIVE, NO_FINDING, OBSERVATIONS
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.statistics.statistic import Statistic, divide
from likecase.scoring.statistics.thresholds import FEWEST_POSITIVE

SUBSETS = {"14": list(range(14)), "5": [OBSERVATIONS.index(name) for name in FIVE], "13": list(range(13))}
AVERAGES = [("micro", "14"), ("micro", "5"), ("macro", "14"), ("macro", "5"), ("micro", "13")]


def score_findings(texts: list[str], references: list[str]) -> np.ndarray:
    """Returns our labeler's labels of each text, and then those of its reference."""
    return np.hstack(np.split(label_findings([*texts, *references]).to_numpy(), 2))


def summarise(scored: Scored) -> list[Statistic]:
    """Papers differ in whether uncertain counts as positive, so each F1 is given both ways."""
    certain = positives(scored, uncertain=False)
    return [label_f1(scored.metric, *positives(scored)), label_f1(scored.metric, *certain, "-uncertain-negative")]


def positives(scored: Scored, uncertain: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Returns [cases, 14] for the texts and for the references. f1chexbert counts `uncertain` ones in.

    An empty text states nothing: a labeler would give it No Finding, and so reward silence on normal cases.
    """
    predicted, true = np.hsplit(np.isin(scored.numbers, [1, -1] if uncertain else [1]), 2)
    return predicted & ~scored.empty[:, None], true


def label_f1(labeler: str, predicted: np.ndarray, true: np.ndarray, suffix: str = "") -> Statistic:
    """A label that neither side has enters a macro score as 0, as in f1chexbert."""

    names = {f"{labeler}-{average}-f1-{subset}{suffix}": (average, SUBSETS[subset]) for average, subset in AVERAGES}
    members = {name: np.isin(np.arange(14), labels).astype(float) for name, (_, labels) in names.items()}

    def finish(totals: np.ndarray) -> dict[str, np.ndarray]:
        hits, claims = 2 * totals[..., :14], totals[..., 14:28] + totals[..., 28:]
        each = divide(hits, claims)
        return {
            name: divide(hits @ members[name], claims @ members[name])
            if average == "micro"
            else each @ members[name] / len(labels)
            for name, (average, labels) in names.items()
        }

    def unsupported(sums: np.ndarray) -> Iterator[str]:
        for name, (average, labels) in names.items():
            positive = sums[:, 28:][:, labels] > 0
            if (positive.any(axis=1).sum() if average == "micro" else positive.sum(axis=0).min()) < FEWEST_POSITIVE:
                yield name

    counts = np.hstack([predicted & true, predicted, true]).astype(float)
    return Statistic(counts, finish, _miss_and_hit, lambda sums: set(unsupported(sums)))


def _miss_and_hit(counts: np.ndarray) -> np.ndarray:
    """A miss with a false call, and most of a hit, of the rarest stated label in the smallest subset that has one."""
    _, stated, true = counts.sum(axis=0).reshape(3, 14)
    labels = [label for label in SUBSETS["5"] if stated[label]] or [label for label in SUBSETS["13"] if stated[label]]
    label = min(labels, key=lambda label: true[label], default=OBSERVATIONS.index(NO_FINDING))
    return np.kron([[0, 1, 1], [0.75, 0.75, 0.75]], np.eye(14)[label])


def per_label(predicted: np.ndarray, true: np.ndarray) -> Iterable[dict[str, object]]:
    """Precision, recall and F1 of each observation; missing where there is nothing to divide by."""
    totals = zip(OBSERVATIONS, (predicted & true).sum(axis=0), predicted.sum(axis=0), true.sum(axis=0), strict=True)
    for label, hits, claimed, support in totals:
        yield {
            "label": label,
            "precision": hits / claimed if claimed else np.nan,
            "recall": hits / support if support else np.nan,
            "f1": 2 * hits / (claimed + support) if claimed + support else np.nan,
            "support": support,
            "predicted": claimed,
        }
