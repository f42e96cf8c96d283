"""Scores the systems of one table: values, intervals and paired differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from likecase.config.scoring import CHEST_FAMILIES, Contrast, Scoring
from likecase.core.files import FORMAT_VERSION
from likecase.findings.chest import check_chest_references
from likecase.records import Draft
from likecase.scoring.bootstrap import ALPHA, interval, p_value, resample, subtract
from likecase.scoring.cases import align
from likecase.scoring.columns import DESCRIPTIVE, LOWER_IS_BETTER, PUBLISHED
from likecase.scoring.contrasts import holm, plan_contrasts
from likecase.scoring.measures import Measures
from likecase.scoring.statistic import Statistic
from likecase.scoring.studentised import studentised
from likecase.scoring.swaps import swap_p_values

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


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    resampled: np.ndarray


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
) -> Scores:
    """Scores a table. Each list of drafts is one system under one protocol.

    `chexbert`, `radgraph` and `vectors` come from `label_texts`, `score_pairs` and `embed_texts`.
    """
    systems = align(systems)
    contrasts = plan_contrasts(list(dict.fromkeys(drafts[0].system for drafts in systems)), settings.contrasts)
    if CHEST_FAMILIES.intersection(settings.metrics):
        check_chest_references(draft.reference for draft in systems[0])
    measures = Measures(systems, settings, chexbert, radgraph, vectors)
    statistics = {(drafts[0].system, drafts[0].protocol): list(measures.statistics(drafts)) for drafts in systems}
    estimates = estimate(statistics, measures.groups, settings)
    cases, groups = len(measures.groups), int(measures.groups.max()) + 1
    metrics = pd.DataFrame(_metric_rows(estimates, settings, cases, groups), columns=METRIC_COLUMNS)
    metrics = metrics.astype({"n": "Int64", "groups": "Int64"}).round(DECIMALS)
    ours = metrics["protocol"] != PUBLISHED
    tokenisation = np.where(ours, settings.tokenisation, PUBLISHED)
    return Scores(
        metrics.assign(tokenisation=tokenisation, synthetic=ours & synthetic, format_version=FORMAT_VERSION),
        compare(statistics, estimates, contrasts, measures.groups, settings),
        pd.DataFrame([row for drafts in systems for row in measures.label_rows(drafts)]),
    )


def estimate(statistics: Statistics, groups: np.ndarray, settings: Scoring) -> Estimates:
    # Draws for differences, then, where they are not the same, for the score's own interval.
    flat = [
        (key, statistic, [replace(statistic, finish=statistic.pieces), studentised(statistic, groups)])
        if statistic.pieces
        else (key, statistic, [statistic])
        for key, own in statistics.items()
        for statistic in own
    ]
    resampled = iter(
        resample([form for *_, forms in flat for form in forms], groups, settings.resamples, settings.seed)
    )
    estimates: Estimates = {key: {} for key in statistics}
    for key, statistic, forms in flat:
        draws = [next(resampled) for _ in forms]
        for metric, value in statistic.values().items():
            bounds = interval(value, draws[-1][metric], int(groups.max()) + 1)
            estimates[key][metric] = Estimate(value, *bounds, draws[0][metric])
    return estimates


def compare(
    statistics: Statistics, estimates: Estimates, contrasts: Sequence[Contrast], groups: np.ndarray, settings: Scoring
) -> pd.DataFrame:
    """Paired differences within each protocol. Holm's family is all of a metric's differences in the table."""
    tests = [
        (system, contrast.baseline, protocol, pair)
        for (system, protocol), own in statistics.items()
        for contrast in contrasts
        if contrast.system == system and (contrast.baseline, protocol) in statistics
        for pair in zip(own, statistics[contrast.baseline, protocol], strict=True)
        if DESCRIPTIVE.isdisjoint(pair[0].values())
    ]
    swapped = swap_p_values([pair for *_, pair in tests], groups, settings.resamples, settings.seed)
    rows, count = [], int(groups.max()) + 1
    for (system, baseline, protocol, _), p_values in zip(tests, swapped, strict=True):
        for metric, swap_p in p_values.items():
            ours, theirs = estimates[system, protocol][metric], estimates[baseline, protocol][metric]
            difference, draws = ours.value - theirs.value, subtract(ours.resampled, theirs.resampled)
            p = np.maximum(p_value(draws, count), swap_p)
            rows.append((system, baseline, protocol, metric, difference, *interval(difference, draws, count), p))
    table = pd.DataFrame(rows, columns=CONTRAST_COLUMNS).astype({"difference": float, "p": float})
    table["p_holm"] = table.groupby("metric")["p"].transform(lambda family: holm(family.to_numpy()))
    table["significant"] = table["p_holm"] < ALPHA
    table["gain"] = table["significant"] & ((table["difference"] < 0) == table["metric"].isin(LOWER_IS_BETTER))
    return table.round(DECIMALS)


def _metric_rows(estimates: Estimates, settings: Scoring, cases: int, groups: int) -> Iterator[tuple[Any, ...]]:
    models = {"radgraph": settings.radgraph.model_type, "cosine": settings.cosine_model.source}
    for (system, protocol), own in estimates.items():
        for metric, (value, low, high, _) in own.items():
            model = models.get(metric.partition("-")[0], "")
            yield system, protocol, metric, value, low, high, cases, groups, model
    scored = {metric for own in estimates.values() for metric in own}
    for published in settings.published:
        for system, figures in published.scores.items():
            for metric, value in figures.items():
                if metric in scored:
                    yield f"{published.source}: {system}", PUBLISHED, metric, value, np.nan, np.nan, None, None, ""
