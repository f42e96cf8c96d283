"""Risk against coverage: how wrong a system is on the drafts that it is surest of."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from likecase.grounding.confidence import case_score
from likecase.records import Draft

STEPS = 20


def write_risk_coverage(systems: Sequence[Sequence[Draft]], chest: bool, out: Path) -> None:
    """Writes `risk_coverage.csv` and `risk_coverage.png`. Each list is one checked system under one protocol."""
    table = pd.concat([risk_coverage(drafts, chest) for drafts in systems])
    table.to_csv(out / "risk_coverage.csv", index=False)
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    several = table["protocol"].nunique() > 1
    curves = list(table.groupby(["system", "protocol"], sort=False))
    lines = [
        axes.plot(curve["coverage"], curve["risk"], linestyle=["-", "--", ":"][number // 10 % 3])[0]
        for number, (_, curve) in enumerate(curves)
    ]
    names = [f"{system} ({protocol})" if several else str(system) for (system, protocol), _ in curves]
    for text in figure.legend(lines, names, loc="outside right upper", fontsize="small").get_texts():
        text.set_parse_math(False)
    measure = "findings" if chest else "content words"
    axes.set(xlabel="Share of drafts kept, surest first", ylabel=f"1 - mean F1 of {measure}", xlim=(0, 1), ylim=(0, 1))
    figure.savefig(out / "risk_coverage.png", dpi=150)


def risk_coverage(drafts: Sequence[Draft], chest: bool) -> pd.DataFrame:
    """Drafts of equal confidence share their mean score, so that their order does not matter."""
    if any(draft.confidence is None for draft in drafts):
        raise ValueError("the drafts have no confidence yet")
    scores = [case_score(draft.text, draft.reference, chest) for draft in drafts]
    cases = pd.DataFrame({"confidence": [draft.confidence for draft in drafts], "score": scores})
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
    ).round(6)
