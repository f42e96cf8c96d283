"""Risk against coverage: how wrong a system is on the drafts that it is surest of."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from likecase.grounding.outcome import draft_scores
from likecase.records import Draft

STEPS = 20


def risk_coverage(drafts: Sequence[Draft]) -> pd.DataFrame:
    """Drafts of equal confidence share their mean score, so that their order does not matter."""
    if any(draft.confidence is None for draft in drafts):
        raise ValueError("the drafts have no confidence yet")
    cases = pd.DataFrame({"confidence": [draft.confidence for draft in drafts], "score": draft_scores(drafts)})
    cases["score"] = cases.groupby("confidence")["score"].transform("mean")
    cases = cases.sort_values("confidence", ascending=False)
    kept = np.unique(-(-np.arange(1, STEPS + 1) * len(cases) // STEPS))
    means = cases.expanding().mean().iloc[kept - 1]
    return pd.DataFrame(
        {
            "system": drafts[0].system,
            "protocol": drafts[0].protocol,
            "coverage": kept / len(cases),
            "n": kept,
            "least_confidence": cases["confidence"].to_numpy()[kept - 1],
            "mean_confidence": means["confidence"].to_numpy(),
            "risk": 1 - means["score"].to_numpy(),
        }
    )
