"""Generators, and the limits of decoding."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from likecase.config.base import Precision, Settings, Weights, optional
from likecase.config.encoders import EncoderSpec
from likecase.config.servers import ServerGenerator


class Decoding(Settings):
    max_new_tokens: PositiveInt = 256
    max_prompt_tokens: PositiveInt = 2048
    """Counts the image's tokens and the chat template. The model's own context can only lower it."""
    num_beams: PositiveInt = optional(1)
    """One is greedy decoding."""


class _Generator(Settings):
    weights: Weights
    precision: Precision = "bfloat16"
    """Applies on a GPU. A CPU computes in float32."""

    @property
    def sees_images(self) -> bool:
        return True

    @property
    def trainable(self) -> bool:
        return self.sees_images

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
    """A transformers model of one of the families in `models/families.py`."""

    kind: Literal["image-text"] = "image-text"
    max_image_tokens: PositiveInt = optional(1280)
    """For the families whose processor gives a larger image more tokens. The rest always see one tile."""
    zero_shot_only: bool = Field(False, exclude_if=lambda _: True)
    """Leaves it out of `sft`. It changes no draft, so it enters no recipe."""

    @property
    def trainable(self) -> bool:
        return not self.zero_shot_only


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
"""A generator that a job loads."""
GeneratorEntry = Annotated[
    ChatGenerator | ImageTextGenerator | LlavaMedGenerator | ComposedGenerator | ServerGenerator,
    Field(discriminator="kind"),
]
