"""The notes under a table: a few that every reader needs, any warnings, and the rest for whoever looks for it."""

from collections.abc import Iterator
from typing import NamedTuple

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
from likecase.scoring.tables.lineage import lineage_warnings, on_sources, on_unlike_images, protocols
from likecase.scoring.tables.ranking import NOT_SIGNIFICANT, SIGNIFICANT, UNTESTED, marks, row_numbers, tested_pairs
from likecase.text.language import ENGLISH, NAMES

LEADS = {
    SIGNIFICANT: "leads the second significantly",
    NOT_SIGNIFICANT: "not significantly ahead",
    UNTESTED: "not tested against the second",
}
SYNTHETIC = "Synthetic data: these scores say nothing about real patients."
NOT_LIKE_FOR_LIKE = "Published figures were not scored here, and their cases and protocol may differ from ours."
NO_SPREAD = "a share or score that is the same in every case has no spread"
DRAFT_COUNTS = {
    "missing-share": "Missing drafts, which are scored as wrong",
    "cut-off-share": "Drafts cut off at the limit of new tokens",
}


class Notes(NamedTuple):
    key: list[str]
    """At most four lines: the cases, the protocol, and what the marks mean."""
    warnings: list[str]
    further: list[str]
    """These stand one step away: folded in Markdown, and as comments in LaTeX."""

    @property
    def in_view(self) -> list[str]:
        return [*self.key, *self.warnings]


def table_notes(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> Notes:
    ours = metrics[metrics["protocol"] != PUBLISHED]
    first = ours.iloc[0]
    key = [_on_cases(ours), [*on_protocols(ours), *_on_tokenisation(ours)], _on_cells(ours, contrasts)]
    key.append(_on_raised_numbers(ours, contrasts))
    warnings = [*[SYNTHETIC] * bool(first["synthetic"]), *lineage_warnings(ours), *_on_drafts(ours)]
    warnings += filter(None, [first.get("remarks")])
    if len(ours) < len(metrics):
        warnings.append(NOT_LIKE_FOR_LIKE)
    further = [*_on_tests(ours, contrasts), *_on_intervals(ours, contrasts), *_on_references(ours)]
    return Notes([line for parts in key if (line := " ".join(parts))], warnings, [*further, *_on_metrics(ours)])


def further_notes(ours: pd.DataFrame) -> list[str]:
    """Returns what a paper's table leaves out of its caption. A note that several points share is given once."""
    parts = (_on_cases, _on_tokenisation, _on_references, _on_metrics)
    found = [note for _, rows in ours.groupby("point", sort=False) for part in parts for note in part(rows)]
    return list(dict.fromkeys(found))


def on_protocols(ours: pd.DataFrame) -> list[str]:
    return [f"Protocol: {protocol}." for protocol in protocols(ours)]


def _on_references(ours: pd.DataFrame) -> Iterator[str]:
    first = ours.iloc[0]
    yield from on_unlike_images(ours, many=False)
    if language := first.get("language"):
        how = first.get("language_from", "detected")
        rules = "" if language == ENGLISH else " Findings, support and confidence are read from English only."
        yield f"Language of the references, as {how}: {NAMES.get(language, language)}.{rules}"
    if domain := first.get("domain"):
        yield f"Domain of the references: {domain}, since {first['domain_from']}."


def _on_cases(ours: pd.DataFrame) -> Iterator[str]:
    cases, groups = map(int, ours[["n", "groups"]].iloc[0])
    yield from on_sources(ours)
    if cases == groups > 1:
        yield f"Cases: {cases:,}, taken as independent."
    else:
        yield f"Cases: {cases:,}. Patients or figures: {groups:,}."


def _on_tokenisation(ours: pd.DataFrame) -> Iterator[str]:
    first, scored = ours.iloc[0], set(ours["metric"])
    if any("tokenisation" in entry.options and entry.rows[0] in scored for entry in built_in_metrics().values()):
        by_character = first.get("language") in UNSPACED_LANGUAGES and first["tokenisation"] != "whitespace"
        yield f"Tokenisation: {first['tokenisation']}{', with each character as a word' if by_character else ''}."


def _on_cells(ours: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
    if ours["groups"].iloc[0] < FEWEST_GROUPS:
        yield f"No intervals or tests, which need {FEWEST_GROUPS} groups."
    else:
        yield "In brackets: 95% intervals."
    leads = {mark.best for mark in marks(ours, contrasts).values()}
    yield from (f"{label}: {meaning}." for label, meaning in LEADS.items() if label in leads)


def _on_raised_numbers(ours: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
    if contrasts["p_holm"].notna().any():
        yield "Raised numbers: the rows that a score beats (paired, Holm-corrected, p < 0.05)."
        yield "Every pair was tested." if _is_complete(ours, contrasts) else "Not every pair was tested."
    elif marks(ours, contrasts):
        yield "No pair of systems was tested."


def _is_complete(ours: pd.DataFrame, contrasts: pd.DataFrame) -> bool:
    numbers = row_numbers(ours)
    return sum(map(len, tested_pairs(contrasts, numbers).values())) == len(numbers) * (len(numbers) - 1) // 2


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


def _on_intervals(ours: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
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
        if metric == "radcliq-v1-inverse":
            return "1/RadCliQ-v1 needs a mean well away from 0"
        if metric == "distinct-share":
            return "Distinct changes with the number of cases"
        return NO_SPREAD

    if ours["groups"].iloc[0] < FEWEST_GROUPS:
        return
    alone = " No patient id joins two cases, so each is a group." * bool((ours["n"] == ours["groups"]).all())
    yield f"Intervals come from a bootstrap over groups, which are patients or figures.{alone}"
    needs = list(dict.fromkeys(map(need, ours.loc[ours["ci_low"].isna(), "metric"])))
    if contrasts["ci_low"].isna().any():
        needs.append(f"a difference needs what its metric does, and {FEWEST_DIFFERING} groups that score differently")
    if needs:
        yield f"No interval is printed where none would hold: {'; '.join(needs)}."


def _on_tests(ours: pd.DataFrame, contrasts: pd.DataFrame) -> Iterator[str]:
    if contrasts["p_holm"].notna().any() and not _is_complete(ours, contrasts):
        pairs = tested_pairs(contrasts, row_numbers(ours))
        tests = [f"row {row} against {', '.join(map(str, others))}" for row, others in pairs.items()]
        if all(mark.best != UNTESTED for mark in marks(ours, contrasts).values()):
            tests.append("each metric's best against its second")
        yield f"Tested: {'; '.join(tests)}. No other pair was tested."


def _on_metrics(ours: pd.DataFrame) -> Iterator[str]:
    each = ours.drop_duplicates("metric").set_index("metric")
    entries = [entry for entry in built_in_metrics().values() if entry.rows[0] in each.index]
    yield from (entry.note.format(each.at[entry.rows[0], "model"]) for entry in entries if entry.note)
    for metric in users_metrics(each.index):
        direction = "lower" if each.at[metric, "lower_is_better"] else "higher"
        source = each.at[metric, "model"] or "a function"
        yield f"{metric} is the mean of {source}; {direction} is better, and an empty draft gets the worst score."
