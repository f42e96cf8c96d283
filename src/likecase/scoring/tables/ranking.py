"""Reads off a table's numbers which system is best, whom each system beats, and which pairs were tested."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from likecase.scoring.statistics.thresholds import TIE
from likecase.scoring.tables.columns import PUBLISHED, descriptive
from likecase.scoring.tables.system_names import parse_system

SIGNIFICANT, NOT_SIGNIFICANT, UNTESTED, TIED = "best*", "best (n.s.)", "best (untested)", "best (tie)"


class Mark(NamedTuple):
    beats: str = ""
    """The numbers of the rows that this score is significantly better than."""
    best: str = ""
    """On the best score of a column: whether its lead over the second is significant."""


Marks = dict[tuple[str, str, str], Mark]
"""By system, protocol and metric."""


def row_numbers(metrics: pd.DataFrame) -> dict[str, int]:
    """Numbers the systems as every table and plot shows them: baselines first, then one regime after another."""
    names = list(metrics.loc[metrics["protocol"] != PUBLISHED, "system"].unique())
    regimes = list(dict.fromkeys(["", *(parse_system(name).regime for name in names)]))
    names.sort(key=lambda name: regimes.index(parse_system(name).regime))
    return {name: number for number, name in enumerate(names, 1)}


def rankings(metrics: pd.DataFrame) -> Iterator[tuple[str, str, dict[str, float]]]:
    """Yields each protocol and metric that ranks two or more systems, with their scores from best to worst."""
    ranked = metrics[(metrics["protocol"] != PUBLISHED) & ~metrics["metric"].isin(descriptive())]
    for (protocol, metric), rows in ranked.dropna(subset="value").groupby(["protocol", "metric"], sort=False):
        if len(rows) > 1:
            ordered = rows.sort_values("value", ascending=bool(rows["lower_is_better"].any()), kind="stable")
            yield str(protocol), str(metric), dict(zip(ordered["system"], ordered["value"], strict=True))


def marks(metrics: pd.DataFrame, contrasts: pd.DataFrame) -> Marks:
    """Marks the winner of each significant contrast, on whichever side it stands, and the best of each column."""
    numbers, tested, wins = row_numbers(metrics), set(), set()
    for row in contrasts.dropna(subset="p_holm").itertuples():
        pair = (row.system, row.baseline) if row.gain else (row.baseline, row.system)
        tested.add((frozenset(pair), row.protocol, row.metric))
        if row.significant:
            wins.add((*pair, row.protocol, row.metric))
    found: Marks = {}
    for protocol, metric, scores in rankings(metrics):
        first, second, *_ = scores
        leaders = [name for name, value in scores.items() if abs(value - scores[first]) < TIE]
        if (first, second, protocol, metric) in wins:
            lead = SIGNIFICANT
        elif len(leaders) > 1:
            lead = TIED
        else:
            lead = NOT_SIGNIFICANT if (frozenset([first, second]), protocol, metric) in tested else UNTESTED
        for name in scores:
            beaten = [str(number) for other, number in numbers.items() if (name, other, protocol, metric) in wins]
            found[name, protocol, metric] = Mark(",".join(beaten), lead if name in leaders else "")
    return found


def tested_pairs(contrasts: pd.DataFrame, numbers: Mapping[str, int]) -> dict[int, list[int]]:
    """For each row, the earlier rows that it was tested against in every metric."""
    tested = contrasts.dropna(subset="p_holm")
    metrics = tested.groupby(["system", "baseline"])["metric"].nunique()
    pairs: dict[int, set[int]] = {}
    for pair in metrics.index[metrics == tested["metric"].nunique()]:
        earlier, later = sorted(numbers[name] for name in pair)
        pairs.setdefault(later, set()).add(earlier)
    return {row: sorted(pairs[row]) for row in sorted(pairs)}
