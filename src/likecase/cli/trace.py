"""`likecase trace`."""

import json
from pathlib import Path
from typing import Annotated

import typer
import yaml

from likecase.cli.options import Experiment, Results
from likecase.core.errors import UserError
from likecase.core.files import write_json
from likecase.provenance.export import export_table
from likecase.provenance.graph import draw_graph
from likecase.provenance.trace import Table


def trace(
    experiment: Experiment,
    system: Annotated[str | None, typer.Argument(help="A row of the table, such as copy.")] = None,
    metric: Annotated[str | None, typer.Argument(help="A column of the table, such as bleu-4.")] = None,
    case: Annotated[str | None, typer.Option(help="Trace this case's draft instead of a number.")] = None,
    protocol: Annotated[str | None, typer.Option(help="By default the table's first.")] = None,
    entry: Annotated[int | None, typer.Option(help="An earlier table, by its number in `diff --list`.")] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write its provenance as publishable JSON.", dir_okay=False)
    ] = None,
    with_sources: Annotated[bool, typer.Option("--with-sources", help="Export your plug-ins' source too.")] = False,
    supplement: Annotated[
        Path | None, typer.Option(help="Write what others need to check its numbers into this folder.", file_okay=False)
    ] = None,
    graph: Annotated[Path | None, typer.Option(help="Draw it: .dot, .png, .svg or .pdf.", dir_okay=False)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of YAML.")] = False,
    results: Results = Path("results"),
) -> None:
    if graph and graph.suffix not in (".dot", ".png", ".svg", ".pdf"):
        raise UserError(f"--graph: {graph} must end in .dot, .png, .svg or .pdf.")
    if supplement and entry is not None:
        raise UserError("--supplement is of the current table, so it cannot go with --entry.")
    table = Table(results, experiment, entry)
    if supplement:
        # Scoring's libraries are slow to import, and no other option needs them.
        from likecase.provenance.supplement import write_supplement

        write_supplement(table, supplement)
        print(f"Wrote {supplement}. It has a row for each case, so check that your data's terms let you share that.")
    if export:
        write_json(export, export_table(table, with_sources=with_sources))
    if graph:
        draw_graph(table.lineage(), graph)
    if not (system or export or graph or supplement):
        systems = ", ".join(table.rows["system"].unique())
        raise UserError(f"Name a system ({systems}), or give --export, --supplement or --graph.")
    if system:
        traced = table.trace_case(system, protocol, case) if case else table.trace_cell(system, protocol, metric)
        if as_json:
            print(json.dumps(traced, indent=1))
        else:
            print(yaml.safe_dump(traced, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120))
