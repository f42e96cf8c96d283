"""`likecase diff`."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from likecase.cli.options import Experiment, Results
from likecase.core.errors import UserError
from likecase.core.terminal import printable
from likecase.core.wording import first_few, local_time
from likecase.engine.artefacts.upgrade import read_records
from likecase.provenance.diff import compare
from likecase.provenance.names import choose_entry, history_of

NUMBERS_SHOWN = 24


def diff(
    experiment: Experiment,
    old: Annotated[int | None, typer.Argument(help="An entry's number; by default the last but one.")] = None,
    new: Annotated[int | None, typer.Argument(help="By default the last.")] = None,
    entries: Annotated[bool, typer.Option("--list", help="List the entries, with their dates and reasons.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Show every number, and each changed draft's text.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    results: Results = Path("results"),
) -> None:
    name, _, point = experiment.partition("/")
    records = read_records(results)
    history = history_of(name, results, records)
    if entries:
        listed = [e.model_dump(include={"number", "when", "reasons"}) | {"state": e.state(records)} for e in history]
        print(json.dumps(listed, indent=1) if as_json else _as_text(map(_entry_line, listed)))
        return
    if old is None and len(history) < 2:
        raise UserError(
            f"`{name}` has had only one table, of {local_time(history[0].when)}. There is nothing to compare."
        )
    first = history[-2] if old is None else choose_entry(history, old)
    found = compare(results, records, history, first, history[-1] if new is None else choose_entry(history, new), point)
    if not full:
        for drafts in found["drafts"] or []:
            drafts["changed"] = [{"case_id": draft["case_id"]} for draft in drafts["changed"]]
    found = {"experiment": experiment} | found
    print(json.dumps(found, indent=1) if as_json else _as_text(_lines(found, full=full)))


def _entry_line(entry: dict[str, Any]) -> str:
    state = "" if entry["state"] == "kept" else f" ({entry['state']})"
    return f"{entry['number']:3}  {local_time(entry['when'])}{state}  {first_few(entry['reasons'], separator='; ')}"


def _lines(found: dict[str, Any], *, full: bool) -> Iterator[str]:
    sides = found["old"], found["new"]
    yield f"{found['experiment']}: " + " -> ".join(f"entry {e['number']} ({local_time(e['when'])})" for e in sides)
    for side in (side for side in sides if side["state"] != "kept"):
        yield (
            f"The table of entry {side['number']} was {side['state']}. Its numbers are kept and its drafts are not, "
            "and the causes are those that each run noted."
        )
    yield "\nCauses:" if found["causes"] else "\nThe settings, data and code are the same."
    for cause in found["causes"]:
        rules = first_few(job.partition(" ")[0] for job in cause["jobs"])
        yield f"  {cause['change']}  [{rules}]" if rules else f"  {cause['change']}"
    yield from _number_lines(found["numbers"], found["numbers_compared"], full=full)
    if sum(not (row["old"] and row["new"]) for row in found["numbers"]) == found["numbers_compared"]:
        yield "The tables have no number in common. EXPERIMENT/POINT sets a sweep's point against a table without one."
    elif found["drafts"] is not None:
        yield "\nDrafts:" if found["drafts"] else "\nNo draft changed, in the systems that both tables have."
        for drafts in found["drafts"]:
            yield from _draft_lines(drafts, full=full)


def _number_lines(numbers: list[dict[str, Any]], compared: int, *, full: bool) -> Iterator[str]:
    both = [row for row in numbers if row["old"] and row["new"]]
    moved = [row for row in both if row["old"]["value"] != row["new"]["value"]]
    largest = sorted(range(len(moved)), key=lambda i: -abs(moved[i]["change"] or 0))[: None if full else NUMBERS_SHOWN]
    cut = f" The {len(largest)} that moved most (--full shows all):" if len(largest) < len(moved) else ""
    yield f"\n{len(moved)} of {compared} numbers moved.{cut}"
    shown = [moved[i] for i in sorted(largest)]
    name_width = max((len(_row(row)) for row in shown), default=0)
    metric_width = max((len(row["metric"]) for row in shown), default=0)
    for row in shown:
        yield f"  {_row(row):{name_width}}  {row['metric']:{metric_width}}  {_movement(row)}"
    if len(both) > len(moved):
        yield f"  The same value, with another interval or number of cases: {len(both) - len(moved)}."
    for word, lacking in (("Added", "old"), ("Removed", "new")):
        if alone := [row for row in numbers if not row[lacking]]:
            metrics, rows = first_few(row["metric"] for row in alone), first_few(map(_row, alone))
            yield f"  {word}: {len(alone)} ({metrics}, for {rows})."


def _movement(row: dict[str, Any]) -> str:
    """The old and the new value, and their difference. One that would round to zero gets an exponent."""
    values = " -> ".join("-" if row[side]["value"] is None else f"{row[side]['value']:.4f}" for side in ("old", "new"))
    if (change := row["change"]) is None:
        return values
    return f"{values}  {change:+.4f}" if round(change, 4) else f"{values}  {change:+.0e}"


def _draft_lines(drafts: dict[str, Any], *, full: bool) -> Iterator[str]:
    cases = [draft["case_id"] for draft in drafts["changed"]]
    words = {"references_changed": "references changed", "added": "cases added", "removed": "cases removed"}
    others = "".join(f"; {words[key]}: {len(drafts[key])}" for key in words if drafts[key])
    which = f" ({first_few(cases)})" if cases else ""
    yield f"  {_row(drafts)}: {len(cases)} of {drafts['cases']} changed{which}{others}"
    for draft in drafts["changed"] if full else ():
        yield f"    {draft['case_id']}"
        yield from (f"      {mark} {' '.join(draft[side].split())}" for mark, side in (("-", "old"), ("+", "new")))


def _row(found: dict[str, Any]) -> str:
    protocol = "" if found["protocol"] == "exclude-patient" else f" ({found['protocol']})"
    return f"{found['point']} {found['system']}{protocol}".lstrip()


def _as_text(lines: Iterable[str]) -> str:
    return "\n".join(printable(part) for line in lines for part in line.split("\n"))
