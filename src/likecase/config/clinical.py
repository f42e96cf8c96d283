"""The models behind F1-CheXbert and F1-RadGraph."""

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


class Chexbert(Settings):
    weights: Weights = _scorer("chexbert.pth", "chexbert")
    """chexbert.pth, or a folder that holds it."""
    bert: Weights = _bert("google-bert/bert-base-uncased", "chexbert")
    """The config and tokenizer of the BERT inside the checkpoint."""


class Radgraph(Settings):
    model_type: Literal["radgraph", "radgraph-xl"] = "radgraph-xl"
    """`radgraph` is the model of the 2022 metric; `radgraph-xl` is the package's default."""
    weights: Weights = _scorer("radgraph-xl.tar.gz", "radgraph")
    """MODEL_TYPE.tar.gz, a folder that holds it, or the folder it unpacks to."""
    bert: Weights = _bert(RADGRAPH_ENCODERS["radgraph-xl"], "radgraph")
    """The config and tokenizer of the BERT that the model's config.json names."""

    @model_validator(mode="before")
    @classmethod
    def _follow_model_type(cls, value: Any) -> Any:
        if not isinstance(value, dict) or value.get("model_type") != "radgraph":
            return value
        bert = _bert(RADGRAPH_ENCODERS["radgraph"], "radgraph")
        return {"weights": _scorer("radgraph.tar.gz", "radgraph"), "bert": bert, **value}
