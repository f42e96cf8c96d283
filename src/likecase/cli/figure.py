"""`likecase figure`."""

from pathlib import Path
from typing import Annotated

import typer

from likecase.cli.options import Experiment, Results
from likecase.core.errors import UserError
from likecase.core.files import check_writable
from likecase.pages.figure import FORMATS, draw_cases
from likecase.provenance.trace import Table
from likecase.records import read_drafts
from likecase.scoring.tables.columns import PUBLISHED
from likecase.scoring.tables.paper import parse_renames
from likecase.scoring.tables.system_names import controlled_by

MOST_CASES = 12
BLIND = ("constant", "random")


def figure(
    experiment: Experiment,
    cases: Annotated[str, typer.Option(help="The ids of scored cases, joined by commas.")],
    out: Annotated[Path, typer.Option(help="A .pdf, .svg or .png file.", dir_okay=False)],
    systems: Annotated[str, typer.Option(help="By default all but constant, random and the controls.")] = "",
    rename: Annotated[list[str] | None, typer.Option(help="OLD=NEW, for a system. Repeat it for more.")] = None,
    protocol: Annotated[str | None, typer.Option(help="By default the table's first.")] = None,
    results: Results = Path("results"),
) -> None:
    if out.suffix.lower() not in FORMATS:
        raise UserError(f"--out: {out} must end in .pdf, .svg or .png.")
    if not 0 < len(ids := _words(cases)) <= MOST_CASES:
        raise UserError(f"--cases needs from 1 to {MOST_CASES} ids, joined by commas.")
    check_writable(out.parent)
    table = Table(results, experiment)
    ours = table.rows[table.rows["protocol"] != PUBLISHED]
    known = list(ours["system"].unique())
    chosen = _words(systems) or [name for name in known if name not in BLIND and not controlled_by(name)] or known
    names, drafts = parse_renames(rename or [], known), {}
    # The first system is never a control, so its drafts have each case's own image.
    for system in dict.fromkeys([known[0], *chosen]):
        key = table.key(system, protocol if system in chosen else None)
        drafts[system] = {one.case_id: one for one in read_drafts(results / table.systems.folder / f"{key}.jsonl")}
    if unknown := [str(place) for place, case in enumerate(ids, 1) if case not in drafts[known[0]]]:
        raise UserError(f"Id {unknown[0]} of --cases is not that of a scored case. The experiment's page lists them.")
    shown = [(drafts[known[0]][case], [(names.get(s, s), drafts[s][case].text) for s in chosen]) for case in ids]
    first = ours.iloc[0]
    draw_cases(shown, out, chest=first.get("domain") == "chest", synthetic=bool(first["synthetic"]))
    print(f"Wrote {out}, which only you can read. Check its images and reports for names before you publish it.")


def _words(option: str) -> list[str]:
    return list(dict.fromkeys(word.strip() for word in option.split(",") if word.strip()))
