"""Platt scaling: from a forecast to the mean outcome that such forecasts had on held-out cases."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.special import expit, logit

from likecase.core.logistic import fit_logistic
from likecase.findings.observations import NO_FINDING

PENALTY = 0.1
MARGIN = 1e-4


class Platt(BaseModel):
    """A line in log-odds. The default changes nothing."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, forecast: float) -> float:
        return float(expit(self.slope * logit(min(max(forecast, MARGIN), 1 - MARGIN)) + self.intercept))


class Calibration(BaseModel):
    """Calibrates the probabilities of an image's findings."""

    finding: Platt = Platt()
    """All findings share one, since a few hundred cases hold too few of each."""
    no_finding: Platt = Platt()

    def of_findings(self, probabilities: Mapping[str, float]) -> dict[str, float]:
        return {name: (self.no_finding if name == NO_FINDING else self.finding)(p) for name, p in probabilities.items()}


def fit_platt(forecasts: ArrayLike, outcomes: ArrayLike, prior_cases: int = 0) -> Platt:
    """Outcomes may be fractions. Where the forecasts do not help, the slope is 0 and never negative.

    `prior_cases` made-up cases, on which the forecast was exact, keep a few real ones from spoiling a good forecast.
    """
    exact = (np.arange(prior_cases) + 0.5) / max(1, prior_cases)
    inputs, targets = np.append(forecasts, exact), np.append(outcomes, exact)
    slope, intercept = fit_logistic(logit(inputs.clip(MARGIN, 1 - MARGIN))[:, None], targets[:, None], PENALTY)[:, 0]
    if slope < 0:
        return Platt(slope=0, intercept=logit((targets.sum() + 0.5) / (len(targets) + 1)))
    return Platt(slope=slope, intercept=intercept)
