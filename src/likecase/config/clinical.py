"""The models behind F1-CheXbert and F1-RadGraph."""

from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from likecase.config.base import Settings, Weights

SCORERS = "StanfordAIMI/RRG_scorers"
RADGRAPH_ENCODERS = {
    "radgraph": "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract-fulltext",
    "radgraph-xl": "microsoft/BiomedVLP-CXR-BERT-general",
}


def _scorer(file: str, key: str) -> Weights:
    advice = (
        f"Download {file} from https://huggingface.co/{SCORERS} and give its path as `{key}.weights` in the "
        f"experiment (`--{key}-weights` in `likecase score`), or use the metric `findings`, which needs no weights."
    )
    return Weights(source=SCORERS, files=[file], advice=advice)


def _bert(source: str, key: str) -> Weights:
    advice = (
        f"Only its config and tokenizer are needed: give a folder with them as `{key}.bert` in the experiment "
        f"(`--{key}-bert` in `likecase score`)."
    )
    files = ["config.json", "vocab.txt", "tokenizer*.json", "special_tokens_map.json"]
    return Weights(source=source, files=files, advice=advice)


def _over_defaults(value: Any, defaults: dict[str, Weights]) -> Any:
    """Lays a user's weights over the defaults, so that another source keeps their file names and advice."""
    if not isinstance(value, dict):
        return value
    filled = defaults | value
    for key, default in defaults.items():
        given = {"source": str(filled[key])} if isinstance(filled[key], str | Path) else filled[key]
        if isinstance(given, dict):
            filled[key] = default.model_dump() | given
    return filled


class Chexbert(Settings):
    weights: Weights = _scorer("chexbert.pth", "chexbert")
    """`chexbert.pth`, or its folder."""
    bert: Weights = _bert("google-bert/bert-base-uncased", "chexbert")
    """Its BERT's config and tokenizer."""

    @model_validator(mode="before")
    @classmethod
    def _keep_defaults(cls, value: Any) -> Any:
        return _over_defaults(value, {key: field.default for key, field in cls.model_fields.items()})


class Radgraph(Settings):
    model_type: Literal["radgraph", "radgraph-xl"] = "radgraph-xl"
    """`radgraph` is the 2022 metric's model.

    `radgraph-xl` is the radgraph package's default.
    """
    weights: Weights = _scorer("radgraph-xl.tar.gz", "radgraph")
    """`MODEL_TYPE.tar.gz`, its folder, or what it unpacks to."""
    bert: Weights = _bert(RADGRAPH_ENCODERS["radgraph-xl"], "radgraph")
    """Its BERT's config and tokenizer.

    By default the BERT that `model_type` was trained on.
    """

    @model_validator(mode="before")
    @classmethod
    def _follow_model_type(cls, value: Any) -> Any:
        model_type = "radgraph" if isinstance(value, dict) and value.get("model_type") == "radgraph" else "radgraph-xl"
        weights, bert = _scorer(f"{model_type}.tar.gz", "radgraph"), _bert(RADGRAPH_ENCODERS[model_type], "radgraph")
        return _over_defaults(value, {"weights": weights, "bert": bert})


_ADVICE = (
    "For `rexrank`, set `radgraph.model_type: radgraph`, and give that model's radgraph.tar.gz and its BERT's folder "
    "as `radgraph.weights` and `radgraph.bert` (`--radgraph-model`, `--radgraph-weights` and `--radgraph-bert`)."
)
ORIGINAL_RADGRAPH = Radgraph.model_validate(
    {"model_type": "radgraph", "weights": {"advice": _ADVICE}, "bert": {"advice": _ADVICE}}
)
