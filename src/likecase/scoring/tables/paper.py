"""A table for a paper: chosen columns and names, one line a cell, and a caption of two sentences."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from likecase.config.metrics import built_in_metrics
from likecase.core.errors import UserError
from likecase.core.wording import first_few
from likecase.scoring.statistics.thresholds import TIE
from likecase.scoring.tables.columns import PUBLISHED, descriptive, headline, score_titles, spares, title
from likecase.scoring.tables.layout import format_cell
from likecase.scoring.tables.lineage import protocols, scored_cases
from likecase.scoring.tables.notes import NOT_LIKE_FOR_LIKE
from likecase.scoring.tables.ranking import row_numbers
from likecase.scoring.tables.sweep import Sweep
from likecase.scoring.tables.system_names import controlled_by

FEW_COLUMNS = 4
TEST = "paired test, Holm-corrected p < 0.05"
Row = tuple[str, ...]
"""A system, and its value of each swept key that is not a seed."""


class Entry(NamedTuple):
    value: str = ""
    interval: str = ""
    marks: str = ""
    best: bool = False


class Line(NamedTuple):
    number: str
    labels: list[str]
    entries: list[Entry]


@dataclass
class PaperTable:
    labels: list[str]
    titles: list[str]
    sections: list[tuple[str, list[Line]]]
    caption: str
    warnings: list[str]


@dataclass
class Layout:
    """A plain experiment is a sweep without keys, and with one point whose name is empty."""

    sweep: Sweep
    """Its rows also have the column `point`."""
    tests: pd.DataFrame
    """Contrasts, whose systems are named POINT/SYSTEM."""
    metrics: list[str]
    names: Mapping[str, str] = field(default_factory=dict)
    plain: bool = False

    def table(self) -> PaperTable:
        by_protocol = list(self.sweep.ours.groupby("protocol", sort=False))
        sections = [
            (f"Protocol: {protocol}" * (len(by_protocol) > 1), self._lines(rows, self._marks(str(protocol))))
            for protocol, rows in by_protocol
        ]
        table = self._with(sections, self._key())
        if published := list(self._published()):
            table.sections.append(("Published", published))
            table.warnings.append(NOT_LIKE_FOR_LIKE)
        return table

    def by_level(self, scores: pd.DataFrame, tests: pd.DataFrame) -> PaperTable:
        """The table of one subgroup, from its rows of `subgroups.csv` and `subgroup_tests.csv`."""
        sections, several = [], scores["protocol"].nunique() > 1
        # The levels `normal` and `abnormal` need no "normal:" before them.
        subgroup = scores["subgroup"].iloc[0]
        prefix = f"{self._name(subgroup)}: " * (subgroup not in set(scores["level"]))
        for (protocol, level), rows in scores.groupby(["protocol", "level"], sort=False):
            heading = f"{prefix}{self._name(level)} ({rows['n'].iloc[0]:,.0f} cases)"
            sections.append((heading + f", {protocol}" * several, self._lines(rows)))
        tested = tests[tests["metric"].isin(self.metrics) & tests["p_holm"].notna() & (not self.plain)]
        for (protocol, level, other), rows in tested.groupby(["protocol", "level", "other_level"], sort=False):
            heading = f"Lead in {self._name(level)} minus lead in {self._name(other)}"
            sections.append((heading + f", {protocol}" * several, list(self._leads(rows))))
        key = "Systems were not tested against each other within a level"
        if len(tested):
            key += "; * marks a lead that differs between levels (Holm-corrected p < 0.05), and a dash an untested one"
        return self._with(sections, f"{key}.")

    @cached_property
    def _rows(self) -> dict[str, Row]:
        """The row of each POINT/SYSTEM, in the table's order."""
        ours, order = self.sweep.ours.drop_duplicates(["point", "system"]), row_numbers(self.sweep.ours)
        found = sorted(ours.to_dict("records"), key=lambda row: order[row["system"]])
        return {f"{row['point']}/{row['system']}": self._row_of(row) for row in found}

    @cached_property
    def _numbers(self) -> dict[Row, int]:
        return {row: number for number, row in enumerate(dict.fromkeys(self._rows.values()), 1)}

    @cached_property
    def _repeats(self) -> int:
        return len(self.sweep.ours.drop_duplicates(self.sweep.seeds)) if self.sweep.seeds else 1

    @cached_property
    def _lower(self) -> set[str]:
        return set(self.sweep.ours.loc[self.sweep.ours["lower_is_better"], "metric"])

    def _row_of(self, score: Mapping[Any, Any]) -> Row:
        return (score["system"], *(str(score[key]) for key in self.sweep.compared))

    def _name(self, name: object) -> str:
        """A control follows its system's new name."""
        name = str(name)
        system = controlled_by(name)
        return self.names.get(name, self._name(system) + name.removeprefix(system) if system else name)

    def _labels(self, row: Row) -> list[str]:
        """KEY=VALUE renames a value of one swept key alone."""
        values = zip(self.sweep.compared, row[1:], strict=True)
        return [self._name(row[0]), *(self.names.get(f"{key}={value}", self._name(value)) for key, value in values)]

    def _lines(self, scores: pd.DataFrame, marks: Mapping[tuple[Row, str], str] | None = None) -> list[Line]:
        """Without `marks` the rows were not compared, and none is called the best."""
        repeats: dict[tuple[Row, str], list[Mapping[Any, Any]]] = {}
        for score in scores[scores["metric"].isin(self.metrics)].dropna(subset="value").to_dict("records"):
            repeats.setdefault((self._row_of(score), score["metric"]), []).append(score)
        values = {cell: pd.Series([score["value"] for score in own]) for cell, own in repeats.items()}
        merit = {cell: own.mean() * (-1 if cell[1] in self._lower else 1) for cell, own in values.items()}
        best = {metric: max(merit.get((row, metric), -float("inf")) for row in self._numbers) for _, metric in merit}

        def entry(row: Row, metric: str) -> Entry:
            if (own := values.get((row, metric))) is None:
                return Entry()
            if self.plain:
                return Entry(f"{own.mean():.3f}")
            interval = f"± {own.std():.3f}" if len(own) > 1 else format_cell(repeats[row, metric][0]).interval
            is_ranked = marks is not None and metric not in descriptive() and len(self._numbers) > 1
            is_best = is_ranked and best[metric] - merit[row, metric] < TIE
            return Entry(f"{own.mean():.3f}", interval, (marks or {}).get((row, metric), ""), bool(is_best))

        is_numbered, scored = marks is not None and len(self._pairs) > 0, {row for row, _ in repeats}
        return [
            Line(str(number) * is_numbered, self._labels(row), [entry(row, m) for m in self.metrics])
            for row, number in self._numbers.items()
            if row in scored
        ]

    @cached_property
    def _pairs(self) -> pd.DataFrame:
        """Each test of a shown metric, by the numbers of the row that scored better and of the other."""
        tests = self.tests[self.tests["metric"].isin(self.metrics)]
        same = tests.get("same_drafts", pd.Series(False, tests.index)).astype(str) == "True"
        tests = tests.assign(same=same)[(same | tests["p_holm"].notna()) & (not self.plain)]
        numbers = {name: self._numbers[row] for name, row in self._rows.items()}
        sign = tests["metric"].isin(self._lower).map({True: -1, False: 1})
        ends = {"row": tests["system"].map(numbers), "other": tests["baseline"].map(numbers)}
        pairs = tests.assign(**ends, lead=tests["difference"] * sign)
        # The best and the second may change places between seeds, and are still one pair.
        turned = pairs.assign(row=pairs["other"], other=pairs["row"], lead=-pairs["lead"])
        return pd.concat([pairs[pairs["row"] > pairs["other"]], turned[pairs["row"] < pairs["other"]]])

    def _marks(self, protocol: str) -> dict[tuple[Row, str], str]:
        """Each tested pair shows once in a column, on the row that leads. A win must hold at every seed."""
        found: dict[tuple[int, str], list[tuple[int, str]]] = {}
        for _, tests in self._pairs[self._pairs["protocol"] == protocol].groupby(["row", "other", "metric"]):
            row, other, metric = tests[["row", "other", "metric"]].iloc[0]
            if len(tests) < self._repeats:
                continue
            if tests["lead"].mean() < 0:
                row, other = other, row
            wins = tests["significant"].all() and (tests["lead"] > 0).nunique() == 1
            mark = f"={other}" if tests["same"].all() else str(other) if wins else f"({other})"
            found.setdefault((row, metric), []).append((other, mark))
        rows = dict(enumerate(self._numbers, 1))
        return {(rows[row], metric): ",".join(mark for _, mark in sorted(own)) for (row, metric), own in found.items()}

    def _leads(self, tests: pd.DataFrame) -> Iterator[Line]:
        for (system, baseline), rows in tests.groupby(["system", "baseline"], sort=False):
            entries = {
                row["metric"]: Entry(*format_cell(row, "difference", "+")[:2], "*" * bool(row["significant"]))
                for row in rows.to_dict("records")
            }
            label = f"{self._name(system)} over {self._name(baseline)}"
            yield Line("", [label], [entries.get(metric, Entry()) for metric in self.metrics])

    def _published(self) -> Iterator[Line]:
        scores = self.sweep.metrics
        scores = scores[(scores["protocol"] == PUBLISHED) & scores["metric"].isin(self.metrics)]
        for name, rows in scores.groupby("system", sort=False):
            source, _, system = str(name).rpartition(": ")
            label = self.names.get(str(name), f"{self._name(system)} ({self._name(source)})")
            values = {row["metric"]: Entry(f"{row['value']:.3f}") for row in rows.to_dict("records")}
            yield Line("", [label, *[""] * len(self.sweep.compared)], [values.get(m, Entry()) for m in self.metrics])

    def _key(self) -> str:
        if self._pairs.empty:
            return "Bold is our best, but no pair of rows was tested." * (len(self._numbers) > 1)
        everywhere = " at every seed" * (self._repeats > 1)
        same = ", and after = those with the same drafts" * bool(self._pairs["same"].any())
        return (
            f"Bold is our best; raised numbers name the rows that a score beats{everywhere} ({TEST}), in "
            f"parentheses those tested and not beaten{same}; other pairs were not tested."
        )

    def _with(self, sections: list[tuple[str, list[Line]]], key: str) -> PaperTable:
        ours, entries = self.sweep.ours, [one for _, lines in sections for line in lines for one in line.entries]
        fewest, most = (f"{count:,.0f}" for count in ours["n"].agg(["min", "max"]))
        about = [
            f"{fewest if fewest == most else f'{fewest} to {most}'} cases",
            *map("protocol {}".format, protocols(ours)),
        ]
        caption = f"Scores on {scored_cases(ours) or 'the test cases'} ({'; '.join(about)})"
        if self._repeats > 1:
            caption += f", as the mean{' ± standard deviation' * (not self.plain)} over {self._repeats} seeds"
        elif any(entry.interval for entry in entries):
            caption += ", with 95% bootstrap intervals where the cases allow one"
        renamed = self.sweep.metrics.assign(system=self.sweep.metrics["system"].map(self._name))
        warnings = list(replace(self.sweep, metrics=renamed).warnings())
        titles = [self.names.get(m, _spelt_out(m)) + " ↓" * (m in self._lower) for m in self.metrics]
        labels = ["System", *map(self._name, self.sweep.compared)]
        return PaperTable(labels, titles, sections, f"{caption}. {key * (not self.plain)}".strip(), warnings)


def _spelt_out(metric: str) -> str:
    return score_titles([], spelt_out=True).get(metric) or re.sub(r"^bleu(?=-\d$)", "BLEU", title(metric))


def choose_metrics(scored: Sequence[str], asked: Sequence[str]) -> list[str]:
    """Returns the columns. A built-in metric's name stands for all its rows, and no name for the main ones."""
    if not asked:
        main = [metric for metric in headline(scored) if metric in scored]
        main += [metric for metric in spares() if metric in scored][: max(0, FEW_COLUMNS - len(main))]
        return [metric for metric in score_titles(scored) if metric in main] or main
    chosen = []
    for name in asked:
        entry = built_in_metrics().get(name.lower())
        rows = [name] if name in scored else entry.rows if entry else [name.lower()]
        if not (rows := [row for row in rows if row in scored]):
            raise UserError(f"--metrics names `{name}`, which was not scored. There are: {', '.join(scored)}.")
        chosen += rows
    return list(dict.fromkeys(chosen))


def parse_renames(options: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Reads each OLD=NEW. Either side may hold an equals sign, so OLD is the longest name that fits."""
    names = {}
    for option in options:
        if not (old := max((name for name in known if option.startswith(f"{name}=")), key=len, default="")):
            raise UserError(f"Write --rename {option!r} as OLD=NEW, where OLD is one of: {first_few(known, 60)}.")
        names[old] = option.removeprefix(f"{old}=")
    return names
