"""Generators, the prompting strategies, and the limits of decoding."""

from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from likecase.config.base import Precision, Settings, Weights
from likecase.config.encoders import EncoderSpec

Strategy = Literal["image-only", "concepts", "rag", "cemrag", "summarise", "caption"]
USES_CONCEPTS: frozenset[Strategy] = frozenset({"concepts", "cemrag"})
USES_NEIGHBOURS: frozenset[Strategy] = frozenset({"rag", "cemrag", "summarise"})
NEEDS_IMAGE: frozenset[Strategy] = frozenset({"image-only", "caption"})
TEXT_ONLY: frozenset[Strategy] = frozenset({"summarise"})


class Decoding(Settings):
    max_new_tokens: PositiveInt = 256
    max_prompt_tokens: PositiveInt = 2048
    """Counts the image's tokens and the chat template. The model's own context can only lower it."""
    wording: dict[Strategy, str] = Field(default_factory=dict)
    """Replaces a strategy's prompt. `{keywords}` stands for the concepts and `{neighbours}` for their reports."""

    @model_validator(mode="after")
    def _wording_holds_the_evidence(self) -> Self:
        for strategy, wording in self.wording.items():
            uses = {"keywords": USES_CONCEPTS, "neighbours": USES_NEIGHBOURS}
            needed = {(name, "", None) for name, strategies in uses.items() if strategy in strategies}
            if {field[1:] for field in Formatter().parse(wording) if field[1] is not None} != needed:
                names = " and ".join(sorted(f"{{{name}}}" for name, *_ in needed)) or "plain text"
                raise ValueError(f"the wording of {strategy} must hold {names}, and any other brace doubled")
        return self


class _Generator(Settings):
    weights: Weights
    precision: Precision = "bfloat16"
    """Applies on a GPU. A CPU computes in float32."""

    @property
    def sees_images(self) -> bool:
        return True

    @property
    def needs_alignment(self) -> bool:
        """Whether it lacks a projector until one is trained."""
        return False


class ChatGenerator(_Generator):
    """A causal language model that transformers knows."""

    kind: Literal["chat"] = "chat"

    @property
    def sees_images(self) -> bool:
        return False


class ImageTextGenerator(_Generator):
    """A transformers model of the Idefics3, SmolVLM, Gemma 3 or LLaVA family."""

    kind: Literal["image-text"] = "image-text"


class LlavaMedGenerator(_Generator):
    """LLaVA-Med v1.5 in the layout that Microsoft published."""

    kind: Literal["llava-med"] = "llava-med"
    clip: Weights = Weights(source="openai/clip-vit-large-patch14-336", files=["config.json"])
    """The CLIP whose config describes the tower: the checkpoint holds the tower's weights but not its shape."""
    stock_tower: Weights | None = None
    """A CLIP to use in place of the checkpoint's own tower, as Microsoft's loader does."""
    fit: Literal["crop", "pad"] = "crop"
    """How an image becomes square. CEMRAG's paper crops the centre; the checkpoint's config asks for padding."""


class ComposedGenerator(_Generator):
    """Any vision tower, a linear projector, and the causal language model in `weights`."""

    kind: Literal["composed"] = "composed"
    tower: EncoderSpec
    grid: PositiveInt | None = None
    """Averages the tower's patches down to this many a side. Fewer tokens make training cheaper."""

    @property
    def needs_alignment(self) -> bool:
        return True


GeneratorSpec = Annotated[
    ChatGenerator | ImageTextGenerator | LlavaMedGenerator | ComposedGenerator, Field(discriminator="kind")
]
