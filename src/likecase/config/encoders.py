"""Catalogue entries for encoders: one class for each loader kind."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from likecase.config.base import Precision, Settings, Weights, optional
from likecase.config.training import Training


class Preprocessing(Settings):
    """Resize, take a centred square, normalise. The defaults are ImageNet's."""

    resize: PositiveInt = 224
    """The shorter side after resizing."""
    crop: PositiveInt | None = None
    """The side of the square; by default the whole shorter side."""
    stretch: bool = False
    """Resize both sides to `resize`, whatever the image's shape."""
    interpolation: Literal["bilinear", "bicubic", "lanczos"] = "bilinear"
    crop_offset: Literal["round", "floor"] = "round"
    """Where an odd margin's spare pixel goes: torchvision rounds, transformers floors."""
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)

    @model_validator(mode="after")
    def _crop_fits(self) -> Self:
        if self.crop and self.crop > self.resize:
            raise ValueError(f"crop ({self.crop}) cannot be larger than resize ({self.resize})")
        return self


class Regions(Settings):
    """Pools a ViT's patches by where they lie, to `2 * grid^2` vectors: each region's mean and spread."""

    layers: list[PositiveInt] = Field(min_length=1)
    """The blocks that are read and averaged, counted from 1. Later ones are not run."""
    grid: int = Field(2, ge=1, le=4)
    """Regions along each side."""


class Pretrained(Settings):
    """An encoder that is used as published."""

    weights: Weights
    precision: Precision = "float16"
    """On a GPU. A CPU always computes in float32."""

    @property
    def has_text(self) -> bool:
        return False


class TransformersEncoder(Pretrained):
    """A vision tower that transformers' AutoModel loads."""

    kind: Literal["transformers"] = "transformers"
    pooling: Literal["pooler", "cls", "mean"] = "pooler"
    """The model's own pooled output, its first token, or the mean of its tokens."""
    regions: Regions | None = optional()
    """Takes the place of `pooling`."""
    preprocessing: Preprocessing | None = None
    """By default, what the checkpoint's image processor says."""


class ClipEncoder(Pretrained):
    """CLIP or SigLIP in transformers' format."""

    kind: Literal["clip"] = "clip"
    preprocessing: Preprocessing | None = None
    """By default, what the checkpoint's image processor says."""

    @property
    def has_text(self) -> bool:
        return True


class OpenClipEncoder(Pretrained):
    """A folder with `open_clip_config.json` and its weights."""

    kind: Literal["open-clip"] = "open-clip"
    text: Weights | None = None
    """The text tower's transformers config and tokenizer, where it has them and they lie in another folder."""

    @property
    def has_text(self) -> bool:
        return True


class CxrClipEncoder(Pretrained):
    """A checkpoint written by CXR-CLIP's trainer."""

    kind: Literal["cxr-clip"] = "cxr-clip"
    text: Weights
    """The config and tokenizer of the BERT tower, whose weights are in the checkpoint."""
    tower: Literal["swin", "resnet50"] = "swin"
    swin: dict[str, JsonValue] = Field(default_factory=dict)
    """Where the tower differs from Swin-T, as arguments of transformers' SwinConfig."""
    preprocessing: Preprocessing = Preprocessing(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5))
    max_tokens: PositiveInt = 256

    @model_validator(mode="before")
    @classmethod
    def _resnet_normalisation(cls, given: Any) -> Any:
        """CXR-CLIP trained its ResNet with ImageNet's mean and spread, and only Swin with 0.5."""
        is_resnet = isinstance(given, dict) and given.get("tower") == "resnet50"
        return {"preprocessing": {}, **given} if is_resnet else given

    @property
    def has_text(self) -> bool:
        return True


class TimmEncoder(Pretrained):
    """A state dict with timm's key names."""

    kind: Literal["timm"] = "timm"
    architecture: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """For `timm.create_model`."""
    swiglu: bool = False
    """Packed SwiGLU blocks with SiLU, in place of the plain MLP."""
    pooling: Literal["pooler", "cls", "cls+mean"] = "pooler"
    """The model's own pooling, its class token, or that token joined to the mean of the patch tokens."""
    strip_prefix: str = ""
    """Removed from the checkpoint's keys that have it."""
    preprocessing: Preprocessing = Preprocessing()


class KimiaNetEncoder(Pretrained):
    kind: Literal["kimianet"] = "kimianet"
    preprocessing: Preprocessing = Preprocessing(resize=1000)


class ConchEncoder(Pretrained):
    """CONCH's image tower, built by its makers' `conch` package."""

    kind: Literal["conch"] = "conch"
    architecture: str = "conch_ViT-B-16"
    precision: Precision = "float32"
    preprocessing: Preprocessing = Preprocessing(
        resize=448,
        interpolation="bicubic",
        mean=(0.48145466, 0.4578275, 0.40821073),
        std=(0.26862954, 0.26130258, 0.27577711),
    )


class PairedEncoder(Settings):
    """Any vision and text towers, frozen, joined by linear heads trained contrastively on the training split."""

    kind: Literal["paired"] = "paired"
    vision: "EncoderSpec"
    text: Weights
    text_pooling: Literal["mean", "cls"] = "mean"
    affirmed_sentences: bool = True
    """Pairs an image with each sentence that its report affirms, as well as with the whole report."""
    max_tokens: PositiveInt = 256
    width: int = Field(128, ge=2)
    """Dimensions of the shared space."""
    temperature: PositiveFloat = 0.3
    dropout: float = Field(0.2, ge=0, lt=1)
    """On the towers' features while the heads train."""
    learning_rate: PositiveFloat = 2e-3
    steps: PositiveInt = 150
    """At most: the heads with the best validation loss are kept."""
    batch_size: int = Field(1024, ge=2)
    seed: int = 0

    @property
    def has_text(self) -> bool:
        return True

    @model_validator(mode="after")
    def _vision_is_pretrained(self) -> Self:
        if not isinstance(self.vision, Pretrained):
            raise ValueError(f"vision must be a published tower, not an encoder of kind {self.vision.kind}")
        return self


class AdaptedEncoder(Training):
    """An image-text encoder with LoRA on its last vision stage and text layer. Defaults: CEMRAG's Appendix B."""

    kind: Literal["adapted"] = "adapted"
    base: "EncoderSpec"
    lora_rank: PositiveInt = 8
    lora_alpha: PositiveInt = 16
    lora_dropout: float = Field(0.1, ge=0, lt=1)
    epochs: PositiveInt = 10
    batch_size: int = Field(64, ge=2)
    """Pairs that are contrasted with one another in a step."""
    learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.01

    @property
    def has_text(self) -> bool:
        return True

    @model_validator(mode="after")
    def _base_can_be_adapted(self) -> Self:
        if isinstance(self.base, AdaptedEncoder):
            raise ValueError("base is itself adapted; name the encoder that it started from")
        if not self.base.has_text:
            raise ValueError("base has no text tower; make it the vision of a paired encoder, and adapt that")
        return self


EncoderSpec = Annotated[
    TransformersEncoder
    | ClipEncoder
    | OpenClipEncoder
    | CxrClipEncoder
    | TimmEncoder
    | KimiaNetEncoder
    | ConchEncoder
    | PairedEncoder
    | AdaptedEncoder,
    Field(discriminator="kind"),
]

PairedEncoder.model_rebuild()
AdaptedEncoder.model_rebuild()
