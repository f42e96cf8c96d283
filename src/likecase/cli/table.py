"""`likecase table`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
import typer

from likecase import NOTICE
from likecase.cli.options import Experiment, Results
from likecase.core.errors import UserError
from likecase.core.terminal import printable
from likecase.provenance.names import choose
from likecase.provenance.trace import Table
from likecase.scoring.tables.columns import PUBLISHED
from likecase.scoring.tables.files import read_contrasts, read_metrics, read_subgroups
from likecase.scoring.tables.notes import further_notes
from likecase.scoring.tables.paper import Layout, choose_metrics, parse_renames
from likecase.scoring.tables.paper_markup import as_csv, as_latex, as_markdown
from likecase.scoring.tables.sweep import Sweep


def table(
    experiment: Experiment,
    metrics: Annotated[str, typer.Option(help="The columns, such as bleu,rouge-l. By default the main ones.")] = "",
    rename: Annotated[
        list[str] | None, typer.Option(help="OLD=NEW, for a system, metric, swept key or level. Repeat it for more.")
    ] = None,
    format_: Annotated[Literal["tex", "md", "csv"], typer.Option("--format")] = "tex",
    plain: Annotated[bool, typer.Option("--plain", help="Only the scores, without intervals or marks.")] = False,
    by: Annotated[str | None, typer.Option(help="Show each level of one of the experiment's `subgroups`.")] = None,
    results: Results = Path("results"),
) -> None:
    stored = Table(results, experiment)
    sweep, tests = _read_points(stored)
    subgroup = _read_subgroup(stored, by) if by else None
    asked = [name.strip() for name in metrics.split(",") if name.strip()]
    shown = choose_metrics(list(sweep.ours["metric"].unique()), asked)
    known = [*_names(sweep), *([str(by), *subgroup[0]["level"]] if subgroup else [])]
    layout = Layout(sweep, tests, shown, parse_renames(rename or [], known), plain)
    laid_out, notes = layout.by_level(*subgroup) if subgroup else layout.table(), [*further_notes(sweep.ours), NOTICE]
    if format_ == "csv":
        print(as_csv(laid_out), end="")
        print(*map(printable, [laid_out.caption, *laid_out.warnings]), sep="\n", file=sys.stderr)
    else:
        label = f"{experiment}-{by or ''}"
        print(as_latex(laid_out, label, notes) if format_ == "tex" else as_markdown(laid_out, notes), end="")


def _read_points(stored: Table) -> tuple[Sweep, pd.DataFrame]:
    """Returns all points' scores, and all tests with their systems named POINT/SYSTEM."""
    scores, tests = [], [stored.tests_between_points()]
    for point, record in stored.points.items():
        folder = stored.results / record.folder
        scores.append(read_metrics(folder / "metrics.csv").assign(**stored.cells(point), point=point))
        own = read_contrasts(folder / "contrasts.csv")
        tests.append(own.assign(system=f"{point}/" + own["system"], baseline=f"{point}/" + own["baseline"]))
    sweep = Sweep(pd.concat(scores, ignore_index=True), list(stored.cells(point)))
    return sweep, pd.concat([own for own in tests if len(own)] or tests[:1], ignore_index=True)


def _read_subgroup(stored: Table, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    folder = stored.results / stored.scores.folder
    if not (folder / "subgroups.csv").exists():
        raise UserError(f"`{stored.experiment}` has no subgroups. Give it `subgroups: [{name}]`, and run it again.")
    scores, tests = (read_subgroups(folder / f"{file}.csv") for file in ("subgroups", "subgroup_tests"))
    choose("subgroup", name, scores["subgroup"])
    return scores[scores["subgroup"] == name], tests[tests["subgroup"] == name]


def _names(sweep: Sweep) -> list[str]:
    """Returns all that can be renamed. A published row is called SOURCE: SYSTEM, and each part can be."""
    published = sweep.metrics.loc[sweep.metrics["protocol"] == PUBLISHED, "system"].unique()
    swept = [str(name) for key in sweep.compared for name in (key, *sweep.ours[key].unique())]
    swept += [f"{key}={value}" for key in sweep.compared for value in sweep.ours[key].unique()]
    parts = [part for name in published for part in (*name.rsplit(": ", 1), name)]
    return [*sweep.ours["system"].unique(), *swept, *sweep.ours["metric"].unique(), *parts]
