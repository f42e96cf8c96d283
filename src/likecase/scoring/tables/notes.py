"""The notes under a table: what a reader must know to use its numbers."""

from collections.abc import Iterator

import pandas as pd

from likecase.config.metrics import built_in_metrics, is_built_in
from likecase.scoring.metrics.tokens import UNSPACED_LANGUAGES
from likecase.scoring.statistics.thresholds import (
    FEWEST_DIFFERING,
    FEWEST_FLAGGED,
    FEWEST_FOR_BLEU,
    FEWEST_GROUPS,
    FEWEST_POSITIVE,
)
from likecase.scoring.tables.columns import PUBLISHED, users_metrics
from likecase.scoring.tables.lineage import on_lineage
from likecase.scoring.tables.ranking import NOT_SIGNIFICANT, SIGNIFICANT, UNTESTED, marks, row_numbers, tested_pairs
from likecase.text.language import ENGLISH, NAMES

LEADS = {
    SIGNIFICANT: "its lead over the second is significant",
    NOT_SIGNIFICANT: "its lead over the second is not significant",
    UNTESTED: "it was not tested against the second",
}
SYNTHETIC = "Synthetic data: these scores say nothing about real patients."
NO_SPREAD = "a share or score that is the same in every case has no spread"
DRAFT_COUNTS = {
    "missing-share": "Missing drafts, which are scored as wrong",
    "cut-off-share": "Drafts cut off at the limit of new tokens",
}


def notes(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
    """Yields the notes on the data and the intervals, then on the marks and tests, then on the metrics."""
    ours = metrics[metrics["protocol"] != PUBLISHED]
    yield from _on_data(ours)
    yield from _on_drafts(ours)
    if ours["groups"].iloc[0] < FEWEST_GROUPS:
        yield f"No intervals or tests, which need {FEWEST_GROUPS} groups."
    else:
        yield "In brackets: 95% bootstrap intervals over groups."
        yield from _on_missing_intervals(ours, contrasts)
    yield from _on_tests(ours, contrasts)
    yield from _on_metrics(ours)
    if len(ours) < len(metrics):
        yield "Published figures come from other test cases and an unknown protocol, so they are not like for like."


def _on_data(ours: pd.DataFrame) -> Iterator[str]:
    first = ours.iloc[0]
    cases, groups = int(first["n"]), int(first["groups"])
    if first["synthetic"]:
        yield SYNTHETIC
    yield f"Cases: {cases:,}. Independent groups (patients or figures): {groups:,}."
    if cases == groups > 1:
        yield "No patient id joins two cases, so the cases were taken as independent."
    yield from on_lineage(ours)
    if language := first.get("language"):
        how = first.get("language_from", "detected")
        rules = "" if language == ENGLISH else " Findings, support and confidence are read from English only."
        yield f"Language of the references, as {how}: {NAMES.get(language, language)}.{rules}"
    if domain := first.get("domain"):
        yield f"Domain of the references: {domain}, since {first['domain_from']}."
    if remarks := first.get("remarks"):
        yield remarks


def _on_drafts(ours: pd.DataFrame) -> Iterator[str]:
    numbers, several = row_numbers(ours), ours["protocol"].nunique() > 1
    for metric, what in DRAFT_COUNTS.items():
        rows = ours[(ours["metric"] == metric) & (ours["value"] > 0)].to_dict("records")
        counts = [
            f"{row['value'] * row['n']:,.0f} of {row['n']:,.0f} in row {numbers[row['system']]}"
            + (f" ({row['protocol']})" if several else "")
            for row in rows
        ]
        if counts:
            yield f"{what}: {', '.join(counts)}."


def _on_missing_intervals(ours: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
    def need(metric: str) -> str:
        if not is_built_in(metric):
            return NO_SPREAD
        if metric.startswith("bleu") and ours["groups"].iloc[0] < FEWEST_FOR_BLEU:
            return f"BLEU needs {FEWEST_FOR_BLEU} groups"
        if "macro-f1" in metric:
            return f"macro-F1 needs each of its labels in {FEWEST_POSITIVE} groups' references"
        if "micro-f1" in metric:
            return f"micro-F1 needs its labels in {FEWEST_POSITIVE} groups' references, and in a draft"
        if metric == "unsupported-share":
            return f"Unsupported needs {FEWEST_FLAGGED} groups with a flagged sentence and as many with another"
        if metric == "distinct-share":
            return "Distinct changes with the number of cases"
        return NO_SPREAD

    needs = list(dict.fromkeys(map(need, ours.loc[ours["ci_low"].isna(), "metric"])))
    if contrasts["ci_low"].isna().any():
        needs.append(f"a difference needs what its metric does, and {FEWEST_DIFFERING} groups that score differently")
    if needs:
        yield f"No interval is printed where none would hold: {'; '.join(needs)}."


def _on_tests(ours: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
    numbers, found = row_numbers(ours), marks(ours, contrasts).values()
    leads = {mark.best for mark in found}
    if meanings := [f"{label}: {meaning}." for label, meaning in LEADS.items() if label in leads]:
        yield f"The best score of each metric is marked. {' '.join(meanings)}"
    if any(mark.beats for mark in found):
        yield "Raised numbers name the rows that a score beats significantly."
    if contrasts["p_holm"].notna().any():
        pairs = tested_pairs(contrasts, numbers)
        tests = [f"row {row} against {', '.join(map(str, others))}" for row, others in pairs.items()]
        complete = sum(map(len, pairs.values())) == len(numbers) * (len(numbers) - 1) // 2
        if not complete and UNTESTED not in leads:
            tests.append("each metric's best against its second")
        rest = "" if complete else " No other pair was tested."
        yield f"Tested (paired, Holm-corrected, p < 0.05): {'every pair' if complete else '; '.join(tests)}.{rest}"
    elif found:
        yield "No pair of systems was tested."


def _on_metrics(ours: pd.DataFrame) -> Iterator[str]:
    first, each = ours.iloc[0], ours.drop_duplicates("metric").set_index("metric")
    entries = [entry for entry in built_in_metrics().values() if entry.rows[0] in each.index]
    if any("tokenisation" in entry.options for entry in entries):
        by_character = first.get("language") in UNSPACED_LANGUAGES and first["tokenisation"] != "whitespace"
        yield f"Tokenisation: {first['tokenisation']}{', with each character as a word' if by_character else ''}."
    yield from (entry.note.format(each.at[entry.rows[0], "model"]) for entry in entries if entry.note)
    for metric in users_metrics(each.index):
        direction = "lower" if each.at[metric, "lower_is_better"] else "higher"
        source = each.at[metric, "model"] or "a function"
        yield f"{metric} is the mean of {source}; {direction} is better, and an empty draft gets the worst score."
