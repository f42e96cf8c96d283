"""An experiment: one data set, the systems that draft its reports, and how they are scored."""

from functools import cached_property
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, ValidationError, model_validator

from likecase.config.base import Count, Name, Settings, merge
from likecase.config.concepts import Ablation, Concepts
from likecase.config.generators import Decoding
from likecase.config.grounding import Grounding
from likecase.config.pages import Heatmaps
from likecase.config.retrieval import Exclude, Retrieval
from likecase.config.scoring import Scoring
from likecase.config.sweep import Point, list_points
from likecase.config.training import Alignment, FineTuning

Item = TypeVar("Item")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _swept_values(values: Any) -> Any:
    if not isinstance(values, list):
        raise ValueError("it needs a list of values. Join a key's parts by dots, as in `retrieval.k: [1, 3]`.")
    return values


# One name or a list of them. A repeat would put one system in a table twice.
Choice = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(lambda items: list(dict.fromkeys(items)))]
Baseline = Literal["constant", "random", "copy", "consensus"]
Regime = Literal["zero-shot", "sft"]


class RetrievalChoice(Retrieval):
    exclude: Annotated[Choice[Exclude], Field(min_length=1)] = ["patient"]  # type: ignore[assignment]
    """With both rules, every system is scored under each."""
    rank: Name = "auto"
    """The entry of `retrievers` that ranks a generator's neighbours."""


class DecodingChoice(Decoding):
    wording: dict[Name, str] = Field({}, exclude_if=lambda wording: not wording)
    """Replaces a strategy's prompt in this experiment with one that has the same evidence."""


class Imported(Settings):
    """A file of another tool's drafts. A bare string stands for `path`."""

    path: str
    columns: dict[Literal["case_id", "text"], str] = {}
    encoding: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @property
    def layout(self) -> dict[str, Any]:
        return self.model_dump(exclude={"path"})


class Limit(Settings):
    """A seeded pilot: at most this many cases to train a generator on, to validate it on, and to score."""

    train: Count | None = None
    alignment: Count | None = None
    """For a projector's alignment, which needs fewer than fine-tuning does. By default `train`."""
    val: Count | None = 256
    test: Count | None = None


class Experiment(Scoring):
    dataset: Name
    archive: Name | None = None
    """The data set that neighbours come from; by default `dataset`."""
    queries: Literal["test", "val", "all"] = "test"
    """Which cases are scored. With `all`, as in RGG, the archive is a whole data set too."""
    encoder: Annotated[Choice[Name], Field(min_length=1)] = ["dinov2-regions"]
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
    imported: dict[Name, Imported] = {}
    """Other tools' drafts as more systems: a name, and a file with `case_id` and `text`."""
    split_seed: int | None = None
    """Draws the split with this seed instead of the data set's own. A split that comes with the data stays."""
    sweep: dict[str, Annotated[list[JsonValue], BeforeValidator(_swept_values)]] = {}
    """Runs every combination of these keys' values. A key's parts are joined by dots, as in `retrieval.k`."""

    @cached_property
    def points(self) -> list[tuple[Point, "Experiment"]]:
        """The experiment at each point of its sweep."""
        given, points = self.model_dump(exclude_unset=True, exclude={"sweep"}), []
        for point in list_points(self.sweep) if self.sweep else ():
            try:
                points.append((point, Experiment(**merge(given, point.changes))))
            except ValidationError as error:
                problem = error.errors()[0]
                cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
                if problem["loc"] in (("datasets",), ("encoders",), ("retrievers",)):
                    cause += ". To vary a catalogue's entry, write one for each value and sweep their names."
                raise ValueError(f"at {point.name}, {'.'.join(map(str, problem['loc']))}: {cause}") from None
        return points

    @property
    def variants(self) -> list["Experiment"]:
        """All that it runs: itself, or its points."""
        return [experiment for _, experiment in self.points] or [self]

    @property
    def archive_name(self) -> str:
        return self.archive or self.dataset
