"""A sweep's tables: every point's scores under a column for each swept key, and their summary over seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from likecase.config.sweep import Cell as Value
from likecase.config.sweep import is_seed
from likecase.core.files import FORMAT_VERSION
from likecase.scoring.tables.columns import PUBLISHED, headline, title
from likecase.scoring.tables.files import read_contrasts, read_metrics, write_files
from likecase.scoring.tables.layout import Cell, Grid
from likecase.scoring.tables.lineage import lineage_warnings, on_sources, on_unlike_images
from likecase.scoring.tables.notes import DRAFT_COUNTS, SYNTHETIC, Notes, on_protocols

ROW = ["system", "protocol", "metric"]
OVERLAP = "The seeds' test sets overlap, so they are repeats and not new patients, and the spread is no interval."
# The folder of each point's tables, and its value of each key.
Points = Sequence[tuple[Path, Mapping[str, Value]]]


@dataclass
class Sweep:
    metrics: pd.DataFrame
    """All points' rows."""
    keys: list[str]

    @cached_property
    def seeds(self) -> list[str]:
        """The keys whose values are repeats of one experiment."""
        return [key for key in self.keys if is_seed(key)]

    @cached_property
    def compared(self) -> list[str]:
        return [key for key in self.keys if key not in self.seeds]

    @cached_property
    def ours(self) -> pd.DataFrame:
        return self.metrics[self.metrics["protocol"] != PUBLISHED]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Seeds' test sets overlap, so their scores get a spread and no pooled interval."""
        repeats = self.ours.groupby([*self.compared, *ROW], sort=False)
        table = repeats["value"].agg(mean="mean", sd="std", min="min", max="max", seeds="count").round(12)
        return table.assign(synthetic=repeats["synthetic"].any(), format_version=FORMAT_VERSION).reset_index()

    @cached_property
    def shown(self) -> dict[str, str]:
        """The titles of the main metrics."""
        main = [*headline(self.ours["metric"]), "findings-micro-f1-13"]
        return {metric: title(metric) for metric in self.ours["metric"].unique() if metric in main}

    @cached_property
    def idle_keys(self) -> list[str]:
        """The keys whose values all give the same scores."""
        idle = []
        for key in self.keys:
            alike = self.ours.groupby([*(other for other in self.keys if other != key), *ROW])["value"]
            values = self.ours[key].nunique()
            if values > 1 and (alike.size() == values).all() and (alike.nunique(dropna=False) == 1).all():
                idle.append(key)
        return idle

    def grid(self) -> Grid:
        labels = [*self.compared, *["protocol"] * (self.ours["protocol"].nunique() > 1)]
        grid = Grid(["#", "System", ", ".join(labels), *self.shown.values()])
        systems = self.summary.groupby("system", sort=False)
        rows = (row for _, own in systems for row in own.groupby(["system", *labels], sort=False))
        for number, ((system, *values), scores) in enumerate(rows, 1):
            found = {row["metric"]: _cell(row["mean"], row["sd"]) for row in scores.to_dict("records")}
            names = [Cell(str(number)), Cell(str(system)), Cell(", ".join(map(str, values)))]
            grid.sections.setdefault("", []).append([*names, *(found.get(m, Cell("-")) for m in self.shown)])
        return grid

    def table_notes(self) -> Notes:
        fewest, most = (f"{count:,.0f}" for count in self.ours["n"].agg(["min", "max"]))
        cases = f"Cases at each point: {fewest if fewest == most else f'{fewest} to {most}'}."
        key = [" ".join([*on_sources(self.ours), cases]), " ".join(on_protocols(self.ours))]
        further = ["The page and the CSV files have each point's intervals and paired tests."]
        if (repeats := self.summary["seeds"].max()) > 1 and self.seeds:
            key.append(f"Mean ± standard deviation over {repeats} values of {' and '.join(self.seeds)}.")
            further.append(OVERLAP)
        if lower := [m for m in self.ours.loc[self.ours["lower_is_better"], "metric"].unique() if m in self.shown]:
            key.append(f"Lower is better for {', '.join(lower)}.")
        return Notes(key, list(self.warnings()), [*further, *on_unlike_images(self.ours, many=False)])

    def warnings(self) -> Iterator[str]:
        if self.ours["synthetic"].any():
            yield SYNTHETIC
        yield from lineage_warnings(self.ours)
        for key in self.idle_keys:
            why = " The data set comes with its own split." if key == "split_seed" else ""
            yield f"`{key}` changes nothing: every score is the same for all its values.{why}"
        for metric, what in DRAFT_COUNTS.items():
            rows = self.ours[(self.ours["metric"] == metric) & (self.ours["value"] > 0)]
            worst = rows.loc[rows.groupby("system", sort=False)["value"].idxmax()].to_dict("records")
            if counts := [f"{row['value'] * row['n']:,.0f} of {row['n']:,.0f} in {row['system']}" for row in worst]:
                yield f"{what}: up to {', '.join(counts)}."


def write_sweep(points: Points, out: Path) -> Sweep:
    """Joins the tables in each point's folder, and writes them with the summary."""
    sweep = Sweep(_joined(points, "metrics.csv", read_metrics), list(points[0][1]))
    contrasts = _joined(points, "contrasts.csv", read_contrasts)
    tables = {"metrics": sweep.metrics, "contrasts": contrasts, "summary": sweep.summary}
    write_files(tables, [sweep.grid()], sweep.table_notes(), out)
    return sweep


def read_sweep(table: Path) -> Sweep:
    """Opens a metric table. The swept keys are the columns before `system`, so a plain table has none."""
    metrics = read_metrics(table)
    return Sweep(metrics, list(metrics.columns[: list(metrics.columns).index("system")]))


def _joined(points: Points, name: str, read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    tables = [read(folder / name).assign(**cells) for folder, cells in points]
    joined = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
    return joined[list(dict.fromkeys([*points[0][1], *joined.columns]))]


def _cell(mean: float, spread: float) -> Cell:
    return Cell(f"{mean:.3f}", "" if pd.isna(spread) else f"± {spread:.3f}")
