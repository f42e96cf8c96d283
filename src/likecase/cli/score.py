"""`likecase score`: anyone's predictions, with no workflow."""

import re
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from likecase.core.errors import UserError
from likecase.core.files import check_writable

if TYPE_CHECKING:
    from likecase.config.datasets import Declared
    from likecase.config.scoring import Scoring
    from likecase.records import Draft
    from likecase.scoring.metrics.case_metrics import CaseMetric
    from likecase.scoring.score import Scores

MODELS = "Models"
WRITTEN = ("metrics.csv", "contrasts.csv", "labels.csv")


def score(
    predictions: Annotated[
        list[Path], Argument(help="One file a system: a table of case_id and text, JSON, or one text a line.")
    ],
    references: Annotated[Path | None, Option(help="The references, if they are in a file of their own.")] = None,
    columns: Annotated[str, Option(help="Your names of our columns, as in text=pred,reference=gt.")] = "",
    encoding: Annotated[str | None, Option(help="The files' code page, if they are not Unicode.")] = None,
    metrics: Annotated[
        str,
        Option(
            help="Of bleu, rouge, meteor, cider, findings, cosine, bertscore, chexbert, radgraph, FILE.py:FUNCTION."
        ),
    ] = "bleu,rouge",
    lower_is_better: Annotated[str, Option(help="Those of your functions for which lower is better.")] = "",
    domain: Annotated[str, Option(help="chest or general, if the references are taken for the other.")] = "auto",
    language: Annotated[str, Option(help="The texts' language, such as en, if it is detected wrongly.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print the metric table's rows as a JSON list.")] = False,
    out: Annotated[Path | None, Option(help="Also write the CSV, Markdown and LaTeX tables into this folder.")] = None,
    baseline: Annotated[str | None, Option(help="Compare every other system with this one.")] = None,
    tokenisation: Annotated[str, Option(help="punctuation, full-stops, words or whitespace.")] = "punctuation",
    seed: Annotated[int, Option(help="Seeds the bootstrap.")] = 0,
    cosine_model: Annotated[str | None, Option(help="A hub id or folder.", rich_help_panel=MODELS)] = None,
    bertscore_model: Annotated[str | None, Option(help="A hub id or folder.", rich_help_panel=MODELS)] = None,
    bertscore_layer: Annotated[int | None, Option(help="The layer to read.", rich_help_panel=MODELS)] = None,
    chexbert_weights: Annotated[str | None, Option(help="chexbert.pth.", rich_help_panel=MODELS)] = None,
    chexbert_bert: Annotated[
        str | None, Option(help="Its BERT's config and tokenizer.", rich_help_panel=MODELS)
    ] = None,
    radgraph_model: Annotated[str, Option(help="radgraph or radgraph-xl.", rich_help_panel=MODELS)] = "radgraph-xl",
    radgraph_weights: Annotated[str | None, Option(help="The model's .tar.gz.", rich_help_panel=MODELS)] = None,
    radgraph_bert: Annotated[
        str | None, Option(help="Its BERT's config and tokenizer.", rich_help_panel=MODELS)
    ] = None,
) -> None:
    """Score predictions against references, with 95% intervals over patients."""
    # Each step imports what it needs, so that a mistake is refused before the slow imports of the later ones.
    _check_paths([*predictions, *filter(None, [references])], out)
    from likecase.config.datasets import Declared
    from likecase.config.scoring import Scoring

    families, functions = _metrics(metrics, lower_is_better)
    declared = _checked(Declared, domain=domain, language=language)
    settings = _checked(
        Scoring,
        metrics=[*families, *functions],
        tokenisation=tokenisation,
        seed=seed,
        cosine_model=cosine_model,
        bertscore_model=bertscore_model,
        bertscore_layer=bertscore_layer,
        chexbert=_given(weights=chexbert_weights, bert=chexbert_bert),
        radgraph=_given(model_type=radgraph_model, weights=radgraph_weights, bert=radgraph_bert),
    )
    systems, remarks = _read(predictions, references, _mapping(columns), encoding)
    from likecase.scoring.score import score_systems

    settings = _against(baseline, systems, settings) if baseline else settings
    _check_texts(systems, settings, declared)
    # What a user's function prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        outputs = _run_models(systems, settings)
        scores = score_systems(systems, settings, functions=functions, declared=declared, remarks=remarks, **outputs)
    _show(scores, as_json, out)


def _check_paths(files: list[Path], out: Path | None) -> None:
    for path in files:
        if not path.exists() or path.is_dir():
            raise UserError(f"There is no file {path}. Check its name, and the folder that you are in.")
        if out and path.resolve() in [out.resolve() / name for name in WRITTEN]:
            raise UserError(f"The tables could replace your {path}. Give --out another folder.")
    if out:
        check_writable(out)


def _read(
    predictions: list[Path], references: Path | None, columns: dict[str, str], encoding: str | None
) -> "tuple[list[list[Draft]], list[str]]":
    """The aligned systems, and what had to be assumed of the files."""
    from likecase.scoring.cases import align
    from likecase.scoring.predictions import read_predictions

    read, remarks = partial(read_predictions, predictions, references, columns, encoding), list[str]()
    # A pipe can be read only once.
    if all(path.is_file() for path in [*predictions, references] if path):
        read(lambda _: None, header_only=True)
    return align(read(remarks.append)), remarks


def _against(baseline: str, systems: "list[list[Draft]]", settings: "Scoring") -> "Scoring":
    """The settings with a contrast of each other system and the baseline."""
    from likecase.config.scoring import Contrast
    from likecase.scoring.contrasts import plan_contrasts

    names = list(dict.fromkeys(drafts[0].system for drafts in systems))
    if baseline not in names:
        raise UserError(f"--baseline cannot be {baseline!r}. The systems are: {', '.join(names)}.")
    contrasts = [Contrast(system=name, baseline=baseline) for name in names if name != baseline]
    return settings.model_copy(update={"contrasts": plan_contrasts(names, contrasts)})


def _show(scores: "Scores", as_json: bool, out: Path | None) -> None:
    from rich.console import Console

    from likecase.scoring.tables.files import contrast_table, terminal_table, write_tables

    if as_json:
        print(scores.metrics.to_json(orient="records", indent=1, double_precision=12))
    else:
        Console().print(terminal_table(scores.metrics, scores.contrasts))
        if len(scores.contrasts):
            Console().print(contrast_table(scores.contrasts))
    if out:
        write_tables(scores, out)


def _mapping(columns: str) -> dict[str, str]:
    pairs = [[name.strip() for name in pair.split("=", 1)] for pair in columns.split(",") if pair.strip()]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise UserError(f"--columns cannot be {columns!r}. Write OURS=YOURS, as in text=pred,reference=gt.")
    return {ours.lower(): theirs for ours, theirs in pairs}


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _checked(kind: Any, **values: Any) -> Any:
    from pydantic import ValidationError

    try:
        return kind(**_given(**values))
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        option = {"radgraph": "radgraph-model", "function": "metrics"}.get(key, key.replace("_", "-"))
        cause = first["msg"].removeprefix("Value error, ")
        raise UserError(f"--{option} cannot be {first['input']!r}: {cause}.") from error


def _metrics(metrics: str, lower_is_better: str) -> "tuple[list[str], dict[str, CaseMetric]]":
    """The built-in families, and the user's metrics under their functions' names."""
    from likecase.config.scoring import FAMILIES, Metric, is_built_in
    from likecase.plugins.plugin import Plugin
    from likecase.scoring.metrics.case_metrics import CaseMetric

    lower = {word.strip().rpartition(":")[2] for word in lower_is_better.split(",") if word.strip()}
    families, functions = [], {}
    for word in dict.fromkeys(word.strip() for word in metrics.split(",")):
        name = word.rpartition(":")[2]
        if word.lower() in FAMILIES:
            families.append(word.lower())
        elif ":" not in word:
            raise UserError(f"--metrics cannot be {word!r}. Choose from {', '.join(FAMILIES)} and FILE.py:FUNCTION.")
        elif is_built_in(name.lower()) or name in functions:
            raise UserError(f"--metrics: `{name}` is already the name of a metric. Rename the function in {word}.")
        else:
            entry = _checked(Metric, function=word, lower_is_better=name in lower)
            functions[name] = CaseMetric.of(Plugin.read(word), entry)
    if unknown := lower - functions.keys():
        raise UserError(f"--lower-is-better names `{min(unknown)}`, which is not a function of yours in --metrics.")
    return families, functions


def _check_texts(systems: "list[list[Draft]]", settings: "Scoring", declared: "Declared") -> None:
    from likecase.config.scoring import CHEST_FAMILIES
    from likecase.scoring.score import check_references
    from likecase.text.language import ENGLISH, NAMES, detect_language

    try:
        check_references([draft.reference for draft in systems[0]], settings, declared)
    except UserError as error:
        raise UserError(re.sub(r"set the data set's `(\w+): (\w+)`", r"pass --\1 \2", str(error))) from error
    for drafts in systems if CHEST_FAMILIES.intersection(settings.metrics) and declared.language == "auto" else ():
        if (language := detect_language(draft.text for draft in drafts)) != ENGLISH:
            raise UserError(
                f"The texts of {drafts[0].system!r} seem to be in {NAMES[language]}. Chest metrics read English. "
                "If they are English, pass --language en."
            )


def _run_models(systems: "list[list[Draft]]", settings: "Scoring") -> dict[str, Any]:
    from likecase.scoring.clinical.chexbert import label_texts, locate_chexbert
    from likecase.scoring.clinical.environment import build_environment, default_cache
    from likecase.scoring.clinical.radgraph import locate_radgraph, score_pairs
    from likecase.scoring.metrics.bertscore import bertscore_pairs
    from likecase.scoring.metrics.cosine import embed_texts
    from likecase.scoring.metrics.measures import distinct_texts

    # Whatever can be refused is refused before anything costly starts.
    if "chexbert" in settings.metrics:
        locate_chexbert(settings.chexbert)
    if "radgraph" in settings.metrics:
        locate_radgraph(settings.radgraph)

    texts = distinct_texts(systems)
    pairs = [(draft.text, draft.reference) for drafts in systems for draft in drafts]
    outputs: dict[str, Any] = {}
    if "bertscore" in settings.metrics:
        outputs["bertscore"] = bertscore_pairs(pairs, settings.bertscore_model, settings.chosen_layer)
    if "cosine" in settings.metrics:
        outputs["vectors"] = embed_texts(texts, settings.cosine_model)
    if "chexbert" in settings.metrics:
        outputs["chexbert"] = label_texts(texts, settings.chexbert, build_environment(default_cache()))
    if "radgraph" in settings.metrics:
        outputs["radgraph"] = score_pairs(pairs, settings.radgraph, build_environment(default_cache()))
    return outputs
