"""A finding's side as two questions for probes: is it on both sides, and if on one, is that the left?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import entr, xlogy

from likecase.findings.targets import Claims, Sides

FEWEST_ONE_SIDED = 10
SEPARATOR = ": "


def side_questions(claims: Sequence[Claims]) -> pd.DataFrame:
    """The columns `left: TARGET` and `both: TARGET`, NaN where a text does not answer."""
    stated = pd.DataFrame([own.sides for own in claims])
    questions = {}
    for target in sorted(stated.columns):
        sides = stated[target]
        if sides.isin(["left", "right"]).sum() >= FEWEST_ONE_SIDED:
            questions[_column("left", target)] = sides.map({"left": 1.0, "right": 0.0})
            questions[_column("both", target)] = sides.map({"left": 0.0, "right": 0.0, "both": 1.0})
    return pd.DataFrame(questions, index=range(len(claims)))


def family_of(column: str) -> str:
    """`left`, `both`, or nothing for a column that asks whether a finding is present."""
    return column.rpartition(SEPARATOR)[0]


def sides_seen(questions: pd.DataFrame, held_out: pd.DataFrame) -> list[str]:
    """The targets whose left the image tells from their right better than the usual side does, by log loss."""
    seen = []
    for column in (name for name in questions.columns if family_of(name) == "left"):
        left = questions[column].dropna()
        chance = held_out[column][left.index]
        loss = -np.mean(xlogy(left, chance) + xlogy(1 - left, 1 - chance))
        if loss < entr(left.mean()) + entr(1 - left.mean()):
            seen.append(column.rpartition(SEPARATOR)[2])
    return seen


def side_probabilities(answers: pd.DataFrame, targets: Sequence[str]) -> list[Sides]:
    """Each row's `Sides` for these targets, from the probes' answers to the two questions."""
    found: list[dict[str, dict[str, float]]] = [{} for _ in range(len(answers))]
    for target in targets:
        lefts, boths = (answers[_column(side, target)].tolist() for side in ("left", "both"))
        for row, left, both in zip(found, lefts, boths, strict=True):
            row[target] = {"left": (1 - both) * left, "right": (1 - both) * (1 - left), "both": both}
    return list(found)


def _column(side: str, target: str) -> str:
    return f"{side}{SEPARATOR}{target}"
