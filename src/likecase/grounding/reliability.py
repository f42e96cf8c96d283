"""Reliability: whether each forecast on the drafts comes true as often as it says."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from likecase.findings.observations import NO_FINDING, OBSERVATIONS
from likecase.findings.targets import read_claims
from likecase.grounding.outcome import draft_scores, misses_finding
from likecase.records import Draft

BINS = 10
KEYS = ["forecast", "system", "protocol"]


def reliability(drafts: Sequence[Draft]) -> pd.DataFrame:
    """One checked system's forecasts, in bins of equal width.

    The bins are fixed and hold only counts and means, so the rows of several runs can be pooled.
    """
    rows = [row for scored in zip(drafts, draft_scores(drafts), strict=True) for row in _forecasts(*scored)]
    pairs = pd.DataFrame(rows, columns=["forecast", "predicted", "observed"]).astype({"observed": float})
    pairs = pairs.assign(
        system=drafts[0].system,
        protocol=drafts[0].protocol,
        bin_start=np.minimum(np.floor(pairs["predicted"] * BINS), BINS - 1) / BINS,
        n=1,
        squared_error=(pairs["predicted"] - pairs["observed"]) ** 2,
    )
    return pool_bins(pairs)


def pool_bins(rows: pd.DataFrame) -> pd.DataFrame:
    """Merges the rows of each bin, and adds each forecast's expected calibration error, `ece`.

    Chance alone parts a bin's two means, so `ece_by_chance` is what a perfect forecast would score on as few cases.
    """
    means, keys = ["predicted", "observed", "squared_error"], [*KEYS, "bin_start"]
    sums = rows.assign(**{name: rows[name] * rows["n"] for name in means}).groupby(keys)[["n", *means]].sum()
    errors = pd.DataFrame(
        {
            "ece": (sums["predicted"] - sums["observed"]).abs(),
            # The mean absolute value of a normal sum of errors.
            "ece_by_chance": np.sqrt(2 / np.pi * sums["squared_error"]),
        }
    )
    errors = errors.groupby(KEYS).transform("sum").div(sums["n"].groupby(KEYS).transform("sum"), axis="index")
    return pd.concat([sums["n"], sums[means].div(sums["n"], axis="index"), errors], axis="columns").reset_index()


def _forecasts(draft: Draft, score: float) -> Iterator[tuple[str, float | None, float]]:
    yield "confidence", draft.confidence, score
    if draft.findings:
        true = read_claims(draft.reference).observations
        yield "miss_risk", draft.miss_risk, misses_finding(draft.text, draft.reference)
        # No Finding stands apart, or the many rare findings would hide its error.
        for name in OBSERVATIONS:
            yield "no_finding" if name == NO_FINDING else "findings", draft.findings[name], name in true
