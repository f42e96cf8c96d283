"""`likecase score`: anyone's predictions, with no workflow."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from likecase.core.errors import UserError

if TYPE_CHECKING:
    from likecase.config.scoring import Scoring
    from likecase.records import Draft

MODELS = "Models"


def score(
    predictions: Annotated[
        list[Path], Argument(help="One file a system: a table of case_id and text, JSON, or one text a line.")
    ],
    references: Annotated[Path | None, Option(help="The references, if they are in a file of their own.")] = None,
    columns: Annotated[str, Option(help="Your names of our columns, as in text=pred,reference=gt.")] = "",
    encoding: Annotated[str | None, Option(help="The files' code page, if they are not Unicode.")] = None,
    metrics: Annotated[str, Option(help="Any of bleu,rouge,findings,cosine,chexbert,radgraph.")] = "bleu,rouge",
    as_json: Annotated[bool, Option("--json", help="Print the metric table's rows as a JSON list.")] = False,
    out: Annotated[Path | None, Option(help="Also write the CSV, Markdown and LaTeX tables into this folder.")] = None,
    baseline: Annotated[str | None, Option(help="Compare every other system with this one.")] = None,
    tokenisation: Annotated[str, Option(help="punctuation, full-stops, words or whitespace.")] = "punctuation",
    seed: Annotated[int, Option(help="Seeds the bootstrap.")] = 0,
    cosine_model: Annotated[str | None, Option(help="A hub id or folder.", rich_help_panel=MODELS)] = None,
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
    from rich.console import Console

    from likecase.scoring.cases import align
    from likecase.scoring.contrasts import plan_contrasts
    from likecase.scoring.predictions import read_predictions
    from likecase.scoring.score import score_systems
    from likecase.scoring.tables import contrast_table, terminal_table, write_tables

    systems = align(read_predictions(predictions, references, _mapping(columns), encoding))
    names = list(dict.fromkeys(drafts[0].system for drafts in systems))
    settings = _settings(
        metrics=[name.strip().lower() for name in metrics.split(",")],
        tokenisation=tokenisation,
        seed=seed,
        cosine_model=cosine_model,
        contrasts=baseline and [{"system": name, "baseline": baseline} for name in names if name != baseline],
        chexbert=_given(weights=chexbert_weights, bert=chexbert_bert),
        radgraph=_given(model_type=radgraph_model, weights=radgraph_weights, bert=radgraph_bert),
    )
    plan_contrasts(names, settings.contrasts)
    scores = score_systems(systems, settings, **_run_models(systems, settings))
    if as_json:
        print(scores.metrics.to_json(orient="records", indent=1, double_precision=12))
    else:
        Console().print(terminal_table(scores.metrics, scores.contrasts))
        if len(scores.contrasts):
            Console().print(contrast_table(scores.contrasts))
    if out:
        try:
            out.mkdir(parents=True, exist_ok=True)
            write_tables(scores, out)
        except OSError as error:
            raise UserError(f"Cannot write the tables into {out}: {error.strerror}.") from error


def _mapping(columns: str) -> dict[str, str]:
    pairs = [[name.strip() for name in pair.split("=", 1)] for pair in columns.split(",") if pair.strip()]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise UserError(f"--columns cannot be {columns!r}. Write OURS=YOURS, as in text=pred,reference=gt.")
    return {ours.lower(): theirs for ours, theirs in pairs}


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _settings(**values: Any) -> "Scoring":
    from pydantic import ValidationError

    from likecase.config.scoring import Scoring

    try:
        return Scoring(**_given(**values))
    except ValidationError as error:
        first = error.errors()[0]
        option = "radgraph-model" if first["loc"][0] == "radgraph" else first["loc"][0]
        raise UserError(f"--{option} cannot be {first['input']!r}. {first['msg']}.") from error


def _run_models(systems: "list[list[Draft]]", settings: "Scoring") -> dict[str, Any]:
    from likecase.config.scoring import CHEST_FAMILIES
    from likecase.findings.chest import check_chest_references
    from likecase.scoring.clinical.chexbert import label_texts, locate_chexbert
    from likecase.scoring.clinical.environment import build_environment, default_cache
    from likecase.scoring.clinical.radgraph import locate_radgraph, score_pairs
    from likecase.scoring.cosine import embed_texts
    from likecase.scoring.measures import distinct_texts
    from likecase.text.language import ENGLISH, NAMES, detect_language

    # Whatever can be refused is refused before anything costly starts.
    if CHEST_FAMILIES.intersection(settings.metrics):
        check_chest_references(draft.reference for draft in systems[0])
        for drafts in systems:
            if (language := detect_language(draft.text for draft in drafts)) != ENGLISH:
                name = drafts[0].system
                raise UserError(f"The texts of {name!r} seem to be in {NAMES[language]}. Chest metrics read English.")
    if "chexbert" in settings.metrics:
        locate_chexbert(settings.chexbert)
    if "radgraph" in settings.metrics:
        locate_radgraph(settings.radgraph)

    texts = distinct_texts(systems)
    outputs: dict[str, Any] = {}
    if "cosine" in settings.metrics:
        outputs["vectors"] = embed_texts(texts, settings.cosine_model)
    if "chexbert" in settings.metrics:
        outputs["chexbert"] = label_texts(texts, settings.chexbert, build_environment(default_cache()))
    if "radgraph" in settings.metrics:
        pairs = ((draft.text, draft.reference) for drafts in systems for draft in drafts)
        outputs["radgraph"] = score_pairs(pairs, settings.radgraph, build_environment(default_cache()))
    return outputs
