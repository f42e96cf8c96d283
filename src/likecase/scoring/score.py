"""Scores the systems of one table: values, intervals and paired differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from likecase.config.datasets import Declared
from likecase.config.metrics import BuiltInMetric, Metric, find_metrics, needs_of
from likecase.config.scoring import Scoring, public_name
from likecase.core.files import FORMAT_VERSION
from likecase.findings.chest import DETECT, are_chest_reports, decide_domain
from likecase.records import Draft
from likecase.scoring.cases import align
from likecase.scoring.contrasts import plan_contrasts
from likecase.scoring.differences import DECIMALS, Estimates, Statistics, compare
from likecase.scoring.metrics.labels import per_label, positives
from likecase.scoring.metrics.needs import check_needs
from likecase.scoring.metrics.run import check_models, score_all, score_cases
from likecase.scoring.metrics.scorer import Scorer, scorer_of
from likecase.scoring.metrics.shares import shares
from likecase.scoring.metrics.summaries import Scored, summarise
from likecase.scoring.metrics.tokens import is_empty
from likecase.scoring.statistics.intervals import estimate_all
from likecase.scoring.statistics.per_label import label_statistic
from likecase.scoring.tables.columns import PUBLISHED
from likecase.scoring.tables.files import Scores
from likecase.scoring.tables.ranking import rankings
from likecase.scoring.tables.system_names import controlled_by

METRIC_COLUMNS = ["system", "protocol", "metric", "value", "ci_low", "ci_high", "n", "groups", "model"]


@dataclass
class Table:
    """What a table's statistics are made from. The systems are aligned, and the rest is as for `score_systems`."""

    systems: Sequence[list[Draft]]
    settings: Scoring
    own: Mapping[str, Metric] = field(default_factory=dict)
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    numbers: Mapping[str, Sequence[np.ndarray]] = field(default_factory=dict)
    declared: Declared = DETECT

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(drafts[0].system for drafts in self.systems))

    @cached_property
    def entries(self) -> dict[str, Metric]:
        return find_metrics(self.settings.metrics, self.own)

    @cached_property
    def groups(self) -> np.ndarray:
        """Each case's group, numbered from 0."""
        return pd.factorize(pd.Series([draft.group_id for draft in self.systems[0]]))[0]

    def measure(self) -> tuple[Statistics, pd.DataFrame]:
        return measure(self.systems, self.groups, self.entries, self._unscored(), self.numbers, self.declared)

    def with_costly_numbers(self) -> "Table":
        """Runs the metrics that have a model or an environment, so that no part of the table runs them again."""
        costly = {name: scorer for name, scorer in self._unscored().items() if scorer.has_job}
        for scorer in costly.values():
            check_models(scorer)
        texts, references = [[d.text for d in own] for own in self.systems], [d.reference for d in self.systems[0]]
        more = {name: score_cases(name, scorer, texts, references) for name, scorer in costly.items()}
        return replace(self, numbers={**self.numbers, **more})

    def only(self, rows: np.ndarray) -> "Table":
        """The table of some of the cases."""
        numbers = {name: [one[rows] for one in own] for name, own in self.numbers.items()}
        return replace(self, systems=[[own[row] for row in rows] for own in self.systems], numbers=numbers)

    def _unscored(self) -> dict[str, Scorer]:
        left = {name: entry for name, entry in self.entries.items() if name not in self.numbers}
        return {name: self.scorers.get(name) or scorer_of(entry, self.settings) for name, entry in left.items()}


def score_systems(
    systems: Sequence[list[Draft]],
    settings: Scoring,
    *,
    own: Mapping[str, Metric] = {},
    scorers: Mapping[str, Scorer] = {},
    numbers: Mapping[str, Sequence[np.ndarray]] = {},
    synthetic: bool = False,
    declared: Declared = DETECT,
    remarks: Sequence[str] = (),
) -> Scores:
    """Scores a table. Each list of drafts is one system under one protocol.

    `own` are the user's entries. `scorers` are those that were planned earlier, and `numbers` what `score_cases` has
    given already, with the cases in the order of their ids. `remarks` are sentences for the table's notes.
    """
    table = Table(align(systems), settings, own, scorers, numbers, declared)
    entries, groups, contrasts = table.entries, table.groups, plan_contrasts(table.names, settings.contrasts)
    references = [draft.reference for draft in table.systems[0]]
    check_needs(needs_of(entries), references, declared)
    statistics, labels = table.measure()
    estimates, labels = _estimate_with_labels(statistics, labels, groups, settings)
    rows = _metric_rows(estimates, entries, settings, groups)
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
    tests = compare(statistics, estimates, contrasts, groups, settings, leads if settings.contrasts is None else [])
    return Scores(metrics, tests, labels)


def measure(
    systems: Sequence[list[Draft]],
    groups: np.ndarray,
    entries: Mapping[str, Metric],
    scorers: Mapping[str, Scorer],
    numbers: Mapping[str, Sequence[np.ndarray]],
    declared: Declared = DETECT,
) -> tuple[Statistics, pd.DataFrame]:
    """Returns the statistics of aligned systems, and the scores of each label. A metric has a scorer or numbers."""
    texts, references = [[draft.text for draft in own] for own in systems], [draft.reference for draft in systems[0]]
    numbers, chest = score_all(entries, scorers, numbers, texts, references), are_chest_reports(references, declared)
    empty = [np.array(list(map(is_empty, own))) for own in texts]
    statistics: Statistics = {(drafts[0].system, drafts[0].protocol): [] for drafts in systems}
    labels: dict[tuple[str, str], list[dict[str, object]]] = {key: [] for key in statistics}
    for name, entry in entries.items():
        scored = [
            Scored(name, own.astype(float), blank, groups) for own, blank in zip(numbers[name], empty, strict=True)
        ]
        for key, cases, found in zip(statistics, scored, summarise(name, entry, scored), strict=True):
            statistics[key] += found
            if isinstance(entry, BuiltInMetric) and entry.labels:
                whose = {"system": key[0], "protocol": key[1], "labeler": name}
                predicted, true = positives(cases)
                rows = zip(per_label(predicted, true), map(label_statistic, predicted.T, true.T), strict=True)
                labels[key] += [whose | row | {"statistic": statistic} for row, statistic in rows]
    # A control's sentences are not checked, which must not cost the other systems that share.
    checked = [drafts for drafts in systems if not controlled_by(drafts[0].system)]
    for key, drafts in zip(statistics, systems, strict=True):
        statistics[key] += shares(drafts, [*checked, drafts], chest)
    return statistics, pd.DataFrame([row for rows in labels.values() for row in rows])


def estimate(statistics: Statistics, groups: np.ndarray, settings: Scoring) -> Estimates:
    """Estimates every metric of every system from the same resamples."""
    flat = [(key, statistic) for key, own in statistics.items() for statistic in own]
    found = estimate_all([statistic for _, statistic in flat], groups, settings.resamples, settings.seed)
    estimates: Estimates = {key: {} for key in statistics}
    for (key, _), own in zip(flat, found, strict=True):
        estimates[key] |= own
    return estimates


def _estimate_with_labels(
    statistics: Statistics, labels: pd.DataFrame, groups: np.ndarray, settings: Scoring
) -> tuple[Estimates, pd.DataFrame]:
    """Also gives each label's scores their intervals, from the same resamples."""
    of_labels = {("", str(row)): [one] for row, one in enumerate(labels.get("statistic", []))}
    estimates = estimate(statistics | of_labels, groups, settings)
    bounds = [
        {
            f"{name}_{end}": at
            for name, found in own.items()
            for end, at in zip(("low", "high"), found.interval(), strict=True)
        }
        for own in map(estimates.pop, of_labels)
    ]
    return estimates, labels.drop(columns="statistic", errors="ignore").join(pd.DataFrame(bounds).round(DECIMALS))


def _model_name(entry: Metric, settings: Scoring) -> str:
    """Returns what a metric was computed with, less the folders of a user's files, which may be private."""
    if isinstance(entry, BuiltInMetric) and entry.model_name:
        return str(attrgetter(entry.model_name)(settings))
    function = [] if isinstance(entry, BuiltInMetric) else [PurePath(entry.function).name]
    return " with ".join([*function, *([public_name(entry.model)] if entry.model else [])])


def _metric_rows(
    estimates: Estimates, entries: Mapping[str, Metric], settings: Scoring, groups: np.ndarray
) -> Iterator[tuple[Any, ...]]:
    models = {row: _model_name(entry, settings) for name, entry in entries.items() for row in entry.rows or [name]}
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
