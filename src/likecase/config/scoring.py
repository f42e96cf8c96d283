"""Which scores an experiment reports, and how they are compared."""

from pathlib import PurePath
from typing import Annotated, Literal

from pydantic import Field

from likecase.config.base import Settings, Weights
from likecase.config.clinical import Chexbert, Radgraph

Family = Literal["bleu", "rouge", "findings", "cosine", "chexbert", "radgraph"]
CHEST_FAMILIES = frozenset({"findings", "chexbert", "radgraph"})
Tokenisation = Literal["punctuation", "full-stops", "words", "whitespace"]
PublishedMetric = Literal[
    "bleu-1",
    "bleu-2",
    "bleu-3",
    "bleu-4",
    "rouge-l",
    "cosine",
    "chexbert-micro-f1-14",
    "chexbert-micro-f1-5",
    "chexbert-macro-f1-14",
    "chexbert-macro-f1-5",
    "radgraph-f1-simple",
    "radgraph-f1-partial",
    "radgraph-f1-complete",
]


class Contrast(Settings):
    system: str
    baseline: str


class Published(Settings):
    source: str
    """Where the figures were printed, such as `CEMRAG Table 2`."""
    scores: dict[str, dict[PublishedMetric, Annotated[float, Field(ge=-1, le=1)]]]
    """System -> metric -> value, as a fraction even where the paper prints percent."""


class Scoring(Settings):
    metrics: list[Family] = Field(default=["bleu", "rouge"], min_length=1)
    tokenisation: Tokenisation = "punctuation"
    """How texts are split for BLEU and ROUGE-L."""
    contrasts: list[Contrast] | None = None
    """By default each strategy is set against the one before it, each system against `copy`, `caption` and itself with
    other encoders, and each metric's best system against the second."""
    published: list[Published] = Field(default=[])
    """Other people's figures, shown beside ours and marked as of unknown protocol."""
    seed: int = Field(default=0, ge=0)
    resamples: int = Field(default=10_000, ge=200, le=100_000)
    """Bootstrap resamples. Intervals and paired differences use the same ones."""
    cosine_model: Weights = Weights(source="sentence-transformers/all-MiniLM-L6-v2")
    chexbert: Chexbert = Chexbert()
    radgraph: Radgraph = Radgraph()

    @property
    def cosine_name(self) -> str:
        """The cosine model as tables name it: its hub id, or the last name of its path, which may be private."""
        model = self.cosine_model
        on_hub = not (model.is_local or model.is_url) and model.source.count("/") < 2
        return model.source if on_hub else PurePath(model.source).name
