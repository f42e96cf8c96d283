"""An experiment: one data set, the systems that draft its reports, and how they are scored."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from likecase.config.base import Count, Name, Settings
from likecase.config.concepts import Ablation, Concepts
from likecase.config.generators import Decoding
from likecase.config.grounding import Grounding
from likecase.config.pages import Heatmaps
from likecase.config.retrieval import Exclude, Retrieval
from likecase.config.scoring import Scoring
from likecase.config.training import Alignment, FineTuning

Item = TypeVar("Item")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# One name or a list of them. A repeat would put one system in a table twice.
Choice = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(lambda items: list(dict.fromkeys(items)))]
Baseline = Literal["constant", "random", "copy", "consensus"]
Regime = Literal["zero-shot", "sft"]


class RetrievalChoice(Retrieval):
    exclude: Annotated[Choice[Exclude], Field(min_length=1)] = ["patient"]  # type: ignore[assignment]
    """With both rules, every system is scored under each."""
    rank: Literal["auto", "image", "findings"] = "auto"
    """How a generator's neighbours are ranked. `auto` is by findings where the archive can train probes for them."""


class DecodingChoice(Decoding):
    wording: dict[Name, str] = Field({}, exclude_if=lambda wording: not wording)
    """Replaces a strategy's prompt in this experiment with one that has the same evidence."""


class Limit(Settings):
    """A seeded pilot: at most this many cases to train a generator on, to validate it on, and to score."""

    train: Count | None = None
    val: Count | None = 256
    test: Count | None = None


class Experiment(Scoring):
    dataset: Name
    archive: Name | None = None
    """The data set that neighbours come from; by default `dataset`."""
    queries: Literal["test", "val", "all"] = "test"
    """Which cases are scored. With `all`, as in RGG, the archive is a whole data set too."""
    encoder: Annotated[Choice[Name], Field(min_length=1)] = ["dinov2-small"]
    retrieval: RetrievalChoice = RetrievalChoice()
    concepts: Concepts = Concepts()
    ablation: Ablation | None = None
    """Set it, if only to `{}`, to add CEMRAG's Appendix A.1 to the default target."""
    grounding: Grounding | None = Grounding()
    """Every draft gets its sentences' sources and a confidence, unless this is null."""
    baselines: Choice[Baseline] = ["constant", "random", "copy", "consensus"]
    generators: Choice[Name] = ["smolvlm"]
    regimes: Choice[Regime] = ["zero-shot"]
    strategies: Choice[Name] = ["image-only", "concepts", "rag", "cemrag"]
    decoding: DecodingChoice = DecodingChoice()
    alignment: Alignment = Alignment()
    finetuning: FineTuning = FineTuning()
    pinned: dict[str, str] = {}
    """System -> a finished checkpoint's folder, used as it is whatever has changed upstream."""
    limit: Limit = Limit()
    heatmaps: Heatmaps = Heatmaps()

    @property
    def archive_name(self) -> str:
        return self.archive or self.dataset
