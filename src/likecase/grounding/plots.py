"""The two plots that judge a confidence, each with its table: risk against coverage, and reliability."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from likecase.grounding.reliability import reliability
from likecase.grounding.risk import risk_coverage
from likecase.records import Draft

PANELS = {
    "confidence": ("Confidence", "Mean score"),
    "miss_risk": ("Miss risk", "Share that miss one"),
    "findings": ("Probability of a finding", "Share present"),
    "no_finding": ("Probability of No Finding", "Share with no finding"),
}
Styles = dict[tuple[str, str], dict[str, Any]]


def write_confidence_plots(systems: Sequence[Sequence[Draft]], out: Path) -> None:
    """Writes `risk_coverage` and `reliability`, as CSV and PNG. Each list is one checked system under one protocol."""
    keys = [(drafts[0].system, drafts[0].protocol) for drafts in systems]
    several = len({protocol for _, protocol in keys}) > 1
    styles: Styles = {
        (system, protocol): {
            "label": f"{system} ({protocol})" if several else system,
            "color": f"C{number % 10}",
            "linestyle": ["-", "--", ":"][number // 10 % 3],
        }
        for number, (system, protocol) in enumerate(keys)
    }
    for name, measure, plot in (("risk_coverage", risk_coverage, _risk), ("reliability", reliability, _reliability)):
        table = pd.concat([measure(drafts) for drafts in systems]).round(6)
        table.to_csv(out / f"{name}.csv", index=False)
        plot(table, styles).savefig(out / f"{name}.png", dpi=130)


def _risk(table: pd.DataFrame, styles: Styles) -> Figure:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    curves = table.groupby(["system", "protocol"])
    lines = [axes.plot("coverage", "risk", data=curves.get_group(key), **style)[0] for key, style in styles.items()]
    axes.set(xlabel="Share of drafts kept, surest first", ylabel="1 - mean score", xlim=(0, 1), ylim=(0, 1))
    _legend(figure, lines, [style["label"] for style in styles.values()], loc="outside right upper")
    return figure


def _reliability(table: pd.DataFrame, styles: Styles) -> Figure:
    """A row for each forecast, with its legend beside it. A dot's area grows with the cases in its bin."""
    shown = [name for name in PANELS if name in set(table["forecast"])]
    panels = {name: _distinct_curves(table[table["forecast"] == name], styles) for name in shown}
    heights = [max(2.8, 0.2 * len(curves) + 0.8) for curves in panels.values()]
    figure = Figure(figsize=(8, sum(heights)), layout="constrained")
    rows = figure.subplots(len(panels), 2, squeeze=False, height_ratios=heights, width_ratios=(1, 1))
    for (axes, beside), (name, curves) in zip(rows, panels.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        lines, labels = [], []
        for curve, style in curves:
            lines += axes.plot("predicted", "observed", data=curve, linewidth=0.8, **style)
            axes.scatter(curve["predicted"], curve["observed"], 4 + 120 * curve["n"] / curve["n"].sum(), style["color"])
            labels.append(f"{curve['ece'].iloc[0]:.3f} ({curve['ece_by_chance'].iloc[0]:.3f})  {style['label']}")
        axes.set(xlabel=PANELS[name][0], ylabel=PANELS[name][1], xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        beside.set_axis_off()
        title = "Calibration error (and what chance alone gives)"
        _legend(beside, lines, labels, loc="upper left", title=title, title_fontsize="small", alignment="left")
    return figure


def _distinct_curves(rows: pd.DataFrame, styles: Styles) -> list[tuple[pd.DataFrame, dict[str, Any]]]:
    """Systems on one encoder share their findings, which are then drawn once."""
    grouped = rows.groupby(["system", "protocol"])
    curves = [(grouped.get_group(key), style) for key, style in styles.items() if key in grouped.groups]
    if len(curves) > 1 and len({curve[["predicted", "observed"]].to_numpy().tobytes() for curve, _ in curves}) == 1:
        return [(curves[0][0], {"label": "every system", "color": "black"})]
    return curves


def _legend(owner: Any, lines: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """Users name the systems, so a dollar sign is no formula."""
    for text in owner.legend(lines, labels, fontsize="small", **options).get_texts():
        text.set_parse_math(False)
