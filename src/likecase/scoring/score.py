"""Scores the systems of one table: values, intervals and paired differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from likecase.config.datasets import Declared
from likecase.config.scoring import CHEST_FAMILIES, FAMILIES, Contrast, Scoring
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION
from likecase.findings.chest import DETECT, check_chest_references, decide_domain
from likecase.records import Draft
from likecase.scoring.cases import align
from likecase.scoring.columns import BERTSCORES, DESCRIPTIVE, PUBLISHED, RADGRAPH_F1S
from likecase.scoring.contrasts import holm, plan_contrasts
from likecase.scoring.metrics.case_metrics import CaseMetric
from likecase.scoring.metrics.measures import Measures
from likecase.scoring.metrics.meteor import check_meteor
from likecase.scoring.statistics.intervals import ALPHA, Estimate, estimate_all
from likecase.scoring.statistics.statistic import Statistic
from likecase.scoring.statistics.swaps import swap_p_values
from likecase.scoring.tables.ranking import rankings

METRIC_COLUMNS = ["system", "protocol", "metric", "value", "ci_low", "ci_high", "n", "groups", "model"]
CONTRAST_COLUMNS = ["system", "baseline", "protocol", "metric", "difference", "ci_low", "ci_high", "p"]
# The last digits of a matrix product depend on the processor, and tables should not.
DECIMALS = 12


@dataclass(frozen=True)
class Scores:
    metrics: pd.DataFrame
    contrasts: pd.DataFrame
    labels: pd.DataFrame
    """Empty where no labels were scored."""


# Both by system and protocol.
Statistics = dict[tuple[str, str], list[Statistic]]
Estimates = dict[tuple[str, str], dict[str, Estimate]]


def score_systems(
    systems: Sequence[list[Draft]],
    settings: Scoring,
    *,
    synthetic: bool = False,
    chexbert: pd.DataFrame | None = None,
    radgraph: pd.DataFrame | None = None,
    vectors: Mapping[str, np.ndarray] | None = None,
    bertscore: pd.DataFrame | None = None,
    functions: Mapping[str, CaseMetric] = {},
    declared: Declared = DETECT,
    remarks: Sequence[str] = (),
) -> Scores:
    """Scores a table. Each list of drafts is one system under one protocol.

    `chexbert`, `radgraph`, `vectors` and `bertscore` come from `label_texts`, `score_pairs`, `embed_texts` and
    `bertscore_pairs`. `functions` are the user's own metrics, and `remarks` are sentences for the table's notes.
    """
    systems = align(systems)
    contrasts = plan_contrasts(list(dict.fromkeys(drafts[0].system for drafts in systems)), settings.contrasts)
    if unknown := [name for name in settings.metrics if name not in (*FAMILIES, *functions)]:
        raise UserError(f"There is no metric `{unknown[0]}`. The metrics are {', '.join([*FAMILIES, *functions])}.")
    references = [draft.reference for draft in systems[0]]
    check_references(references, settings, declared)
    own = {name: functions[name] for name in settings.metrics if name not in FAMILIES}
    measures = Measures(systems, settings, chexbert, radgraph, vectors, bertscore, own)
    statistics = {(one[0].system, one[0].protocol): list(measures.statistics(n)) for n, one in enumerate(systems)}
    estimates = estimate(statistics, measures.groups, settings)
    rows = _metric_rows(estimates, settings, measures.groups, {name: metric.source for name, metric in own.items()})
    metrics = pd.DataFrame(rows, columns=METRIC_COLUMNS).astype({"n": "Int64", "groups": "Int64"}).round(DECIMALS)
    ours, domain = metrics["protocol"] != PUBLISHED, decide_domain(references, declared)
    lower = [metric for found in estimates.values() for metric in found if found[metric].lower_is_better]
    metrics = metrics.assign(
        tokenisation=np.where(ours, settings.tokenisation, PUBLISHED),
        synthetic=ours & synthetic,
        format_version=FORMAT_VERSION,
        language=np.where(ours, domain.language, PUBLISHED),
        lower_is_better=metrics["metric"].isin(lower),
        language_from=np.where(ours, "detected" if declared.language == "auto" else "declared", ""),
        domain=np.where(ours, "chest" if domain.chest else "general", PUBLISHED),
        domain_from=np.where(ours, domain.why, ""),
        remarks=np.where(ours, " ".join(dict.fromkeys(remarks)), ""),
    )
    # Without declared contrasts, each metric's best system is also tested against its second.
    leads = [(*list(scores)[:2], protocol, metric) for protocol, metric, scores in rankings(metrics)]
    return Scores(
        metrics,
        compare(
            statistics, estimates, contrasts, measures.groups, settings, leads if settings.contrasts is None else []
        ),
        pd.DataFrame([row for drafts in systems for row in measures.label_rows(drafts)]),
    )


def check_references(references: Sequence[str], settings: Scoring, declared: Declared) -> None:
    """Refuses the metrics that cannot score these references, or cannot run here."""
    if CHEST_FAMILIES.intersection(settings.metrics):
        check_chest_references(references, declared)
    if "meteor" in settings.metrics:
        check_meteor(decide_domain(references, declared).language)


def estimate(statistics: Statistics, groups: np.ndarray, settings: Scoring) -> Estimates:
    """Estimates every metric of every system from the same resamples."""
    flat = [(key, statistic) for key, own in statistics.items() for statistic in own]
    found = estimate_all([statistic for _, statistic in flat], groups, settings.resamples, settings.seed)
    estimates: Estimates = {key: {} for key in statistics}
    for (key, _), own in zip(flat, found, strict=True):
        estimates[key] |= own
    return estimates


def compare(
    statistics: Statistics,
    estimates: Estimates,
    contrasts: Sequence[Contrast],
    groups: np.ndarray,
    settings: Scoring,
    leads: Sequence[tuple[str, ...]] = (),
) -> pd.DataFrame:
    """Paired differences within each protocol. Holm's family is all of a metric's differences in the table.

    `contrasts` are tested in every metric. Each of `leads` is one more test: a system, baseline, protocol and metric.
    """
    wanted: dict[tuple[str, str, str], set[str]] = {
        (system, contrast.baseline, protocol): own.keys() - DESCRIPTIVE
        for (system, protocol), own in estimates.items()
        for contrast in contrasts
        if contrast.system == system and (contrast.baseline, protocol) in estimates
    }
    for best, second, protocol, metric in leads:
        if metric not in wanted.get((second, best, protocol), ()):
            wanted.setdefault((best, second, protocol), set()).add(metric)
    tests = [
        (system, baseline, protocol, pair)
        for (system, baseline, protocol), metrics in wanted.items()
        for pair in zip(statistics[system, protocol], statistics[baseline, protocol], strict=True)
        if metrics.intersection(pair[0].values())
    ]
    swapped = swap_p_values([pair for *_, pair in tests], groups, settings.resamples, settings.seed)
    rows, improves = [], []
    for (system, baseline, protocol, (ours, theirs)), p_values in zip(tests, swapped, strict=True):
        differing = len(np.unique(groups[(ours.counts != theirs.counts).any(axis=1)]))
        for metric in filter(wanted[system, baseline, protocol].__contains__, p_values):
            found = estimates[system, protocol][metric].minus(estimates[baseline, protocol][metric], differing)
            p = np.maximum(found.p_value(), p_values[metric])
            rows.append((system, baseline, protocol, metric, found.value, *found.interval(), p))
            improves.append((found.value < 0) == ours.lower_is_better)
    table = pd.DataFrame(rows, columns=CONTRAST_COLUMNS).astype({"difference": float, "p": float})
    table["p_holm"] = table.groupby("metric")["p"].transform(lambda family: holm(family.to_numpy()))
    table["significant"] = table["p_holm"] < ALPHA
    table["gain"] = table["significant"] & np.array(improves, dtype=bool)
    return table.round(DECIMALS)


def _metric_rows(
    estimates: Estimates, settings: Scoring, groups: np.ndarray, functions: Mapping[str, str]
) -> Iterator[tuple[Any, ...]]:
    layer = f"layer {settings.chosen_layer}" if settings.chosen_layer else "last layer"
    models = {
        **dict.fromkeys(RADGRAPH_F1S, settings.radgraph.model_type),
        **dict.fromkeys(["cosine", "cosine-floor"], settings.cosine_name),
        **dict.fromkeys(BERTSCORES, f"{settings.bertscore_name}, {layer}"),
        **functions,
    }
    sizes = len(groups), int(groups.max()) + 1
    for (system, protocol), own in estimates.items():
        for metric, found in own.items():
            yield system, protocol, metric, found.value, *found.interval(), *sizes, models.get(metric, "")
    scored = {metric for own in estimates.values() for metric in own}
    for published in settings.published:
        for system, figures in published.scores.items():
            for metric, value in figures.items():
                if metric in scored:
                    yield f"{published.source}: {system}", PUBLISHED, metric, value, np.nan, np.nan, None, None, ""
