"""F1 over the 14 CheXpert observations, whichever labeler found them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from likecase.findings.observations import FIVE, OBSERVATIONS
from likecase.scoring.statistic import Statistic, divide
from likecase.scoring.tokens import is_empty

SUBSETS = {"14": list(range(14)), "5": [OBSERVATIONS.index(name) for name in FIVE], "13": list(range(13))}
AVERAGES = [("micro", "14"), ("micro", "5"), ("macro", "14"), ("macro", "5"), ("micro", "13")]


def positives(labels: pd.DataFrame, texts: Sequence[str]) -> np.ndarray:
    """[texts, 14] from labels indexed by text. Uncertain counts as positive, as in f1chexbert.

    An empty text states nothing: a labeler would give it No Finding, and so reward silence on normal cases.
    """
    stated = np.array([not is_empty(text) for text in texts])
    found = np.zeros((len(texts), len(OBSERVATIONS)), dtype=bool)
    rows = labels.loc[[text for text, keep in zip(texts, stated, strict=True) if keep], list(OBSERVATIONS)]
    found[stated] = rows.isin([1, -1]).to_numpy()
    return found


def label_f1(labeler: str, predicted: np.ndarray, true: np.ndarray) -> Statistic:
    """A label that neither side has enters a macro score as 0, as in f1chexbert."""

    def finish(totals: np.ndarray) -> dict[str, np.ndarray]:
        scores = {}
        for average, subset in AVERAGES:
            hits, claims = totals[..., :14][..., SUBSETS[subset]], totals[..., 14:][..., SUBSETS[subset]]
            scores[f"{labeler}-{average}-f1-{subset}"] = (
                divide(2 * hits.sum(axis=-1), claims.sum(axis=-1))
                if average == "micro"
                else divide(2 * hits, claims).mean(axis=-1)
            )
        return scores

    return Statistic(np.hstack([predicted & true, predicted.astype(float) + true]), finish)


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
