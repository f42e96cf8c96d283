"""`likecase score`: anyone's predictions, with no workflow."""

import re
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import ValidationError
from rich.console import Console
from typer import Argument, Option

from likecase.cli.score_by import parse_by, read_levels, subgroup_table
from likecase.config.datasets import Declared
from likecase.config.load import read_metric_entries
from likecase.config.metrics import Metric, built_in_metrics, find_metrics, is_built_in, needs_of
from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.core.files import check_writable
from likecase.core.spreadsheets import write_csv
from likecase.scoring.contrasts import against
from likecase.scoring.metrics.needs import check_drafts, check_needs
from likecase.scoring.predictions import read_table
from likecase.scoring.score import Table, score_systems
from likecase.scoring.subgroups import score_subgroups
from likecase.scoring.tables.files import WRITTEN, print_tables, write_tables

Model = partial(Option, rich_help_panel="Models")
SUBGROUP_FILES = ("subgroups.csv", "subgroup_tests.csv")
OURS = ", ".join(built_in_metrics())


def score(
    predictions: Annotated[list[str], Argument(help="[NAME=]FILE for each system: a table, JSON, or one text a line.")],
    references: Annotated[Path | None, Option(help="The references, if they are in a file of their own.")] = None,
    columns: Annotated[str, Option(help="Your names of our columns, as in text=pred,reference=gt.")] = "",
    encoding: Annotated[str | None, Option(help="The files' code page, if they are not Unicode.")] = None,
    metrics: Annotated[str, Option(help=f"Of {OURS}, FILE.py:FUNCTION and the config's.")] = "bleu,rouge",
    configfile: Annotated[Path | None, Option(help="A config whose `metrics` entries --metrics may name.")] = None,
    lower_is_better: Annotated[str, Option(help="Those of your functions for which lower is better.")] = "",
    domain: Annotated[str, Option(help="chest or general, if the references are taken for the other.")] = "auto",
    language: Annotated[str, Option(help="The texts' language, such as en, if it is detected wrongly.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print the metric table's rows as a JSON list.")] = False,
    out: Annotated[Path | None, Option(help="Also write the CSV, Markdown and LaTeX tables into this folder.")] = None,
    baseline: Annotated[str | None, Option(help="Compare every other system with this one.")] = None,
    by: Annotated[
        list[str] | None, Option(help="Also score by a COLUMN, by ranges as in age=40,65, or by `normal`.")
    ] = None,
    tokenisation: Annotated[str, Option(help="punctuation, full-stops, words or whitespace.")] = "punctuation",
    seed: Annotated[int, Option(help="Seeds the bootstrap.")] = 0,
    cosine_model: Annotated[str | None, Model(help="A hub id or folder.")] = None,
    bertscore_model: Annotated[str | None, Model(help="A hub id or folder.")] = None,
    bertscore_layer: Annotated[int | None, Model(help="The layer to read.")] = None,
    chexbert_weights: Annotated[str | None, Model(help="chexbert.pth.")] = None,
    chexbert_bert: Annotated[str | None, Model(help="Its BERT's config and tokenizer.")] = None,
    radgraph_model: Annotated[str, Model(help="radgraph or radgraph-xl.")] = "radgraph-xl",
    radgraph_weights: Annotated[str | None, Model(help="The model's .tar.gz.")] = None,
    radgraph_bert: Annotated[str | None, Model(help="Its BERT's config and tokenizer.")] = None,
) -> None:
    """Score predictions against references, with 95% intervals over patients."""
    files, cuts = [_named_file(word) for word in predictions], parse_by(by or [])
    for path in filter(None, [*(path for _, path in files), references]):
        if not path.exists() or path.is_dir():
            raise UserError(f"There is no file {path}. Check its name, and the folder that you are in.")
        if out and path.resolve() in [out.resolve() / name for name in (*WRITTEN, *SUBGROUP_FILES)]:
            raise UserError(f"The tables could replace your {path}. Give --out another folder.")
    if out:
        check_writable(out)
    entries = _entries(metrics, lower_is_better, read_metric_entries(configfile) if configfile else {})
    declared = _checked(Declared, domain=domain, language=language)
    models = _given(cosine_model=cosine_model, bertscore_model=bertscore_model, bertscore_layer=bertscore_layer)
    models["chexbert"] = _given(weights=chexbert_weights, bert=chexbert_bert)
    models["radgraph"] = _given(model_type=radgraph_model, weights=radgraph_weights, bert=radgraph_bert)
    systems, remarks = read_table(files, references, columns, encoding, list(cuts))
    contrasts = against(baseline, [drafts[0].system for drafts in systems]) if baseline else None
    chosen = {"metrics": list(entries), "tokenisation": tokenisation, "seed": seed, "contrasts": contrasts}
    settings = _checked(Scoring, **chosen, **models)
    try:
        check_needs(needs_of(entries), [draft.reference for draft in systems[0]], declared)
        check_drafts(needs_of(entries), systems, declared)
    except UserError as error:
        raise UserError(re.sub(r"set the data set's `(\w+): (\w+)`", r"pass --\1 \2", str(error))) from error
    levels = read_levels(systems, cuts, declared)
    # What a user's function prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        table = Table(systems, settings, entries, declared=declared)
        table = table.with_costly_numbers() if cuts else table
        scores = score_systems(
            systems, settings, own=entries, numbers=table.numbers, declared=declared, remarks=remarks
        )
        parts = score_subgroups(table, levels) if cuts else {}
    if parts and as_json:
        print_tables(replace(scores, metrics=pd.concat([scores.metrics, parts["subgroups"]])), as_json)
    else:
        print_tables(scores, as_json)
    if parts and not as_json:
        Console().print(subgroup_table(**parts))
    if out:
        write_tables(scores, out)
        for file in (out / name for name in SUBGROUP_FILES):
            if parts:
                write_csv(file, parts[file.stem])
            elif file.exists() and file.read_bytes().startswith(b"subgroup,level,"):
                # It belongs to the tables that have just been replaced.
                file.unlink()


def _named_file(word: str) -> tuple[str, Path]:
    """A file's own name may hold `=`, as a sweep's folders do."""
    name, _, file = word.partition("=")
    return (name.strip(), Path(file).expanduser()) if file and not Path(word).exists() else ("", Path(word))


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _checked(kind: Any, **values: Any) -> Any:
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        option = {"radgraph": "radgraph-model", "function": "metrics"}.get(key, key.replace("_", "-"))
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(f"--{option} cannot be {first['input']!r}: {cause}.") from error


def _entries(metrics: str, lower_is_better: str, configured: dict[str, Metric]) -> dict[str, Metric]:
    """Returns the entries that --metrics names. A `FILE.py:FUNCTION` becomes one under its function's name."""
    lower = {word.strip().rpartition(":")[2] for word in lower_is_better.split(",") if word.strip()}
    names, functions = [], dict[str, Metric]()
    for word in dict.fromkeys(word.strip() for word in metrics.split(",")):
        name = word.lower() if word.lower() in built_in_metrics() else word.rpartition(":")[2]
        if ":" in word and (is_built_in(name.lower()) or name in configured | functions):
            raise UserError(f"--metrics: `{name}` is already the name of a metric. Rename the function in {word}.")
        if ":" in word:
            functions[name] = _checked(Metric, function=word, lower_is_better=name in lower)
        elif name not in (known := [*built_in_metrics(), *configured]):
            raise UserError(f"--metrics cannot be {word!r}. Choose from {', '.join(known)} and FILE.py:FUNCTION.")
        names.append(name)
    if unknown := lower - functions.keys():
        raise UserError(f"--lower-is-better names `{min(unknown)}`, which is not a function of yours in --metrics.")
    return find_metrics(names, configured | functions)
