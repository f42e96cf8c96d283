"""Settings of the trainings. The defaults are those of CEMRAG's Appendix B."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from likecase.config.base import Settings, optional


class Training(Settings):
    epochs: PositiveInt = 1
    batch_size: PositiveInt = 16
    """Cases in one optimiser step, over all GPUs together."""
    learning_rate: PositiveFloat = 1e-3
    warmup_ratio: float = Field(default=0.03, ge=0, le=1)
    """The share of steps over which the learning rate rises. It then falls along a cosine."""
    weight_decay: NonNegativeFloat = 0.0
    seed: NonNegativeInt = 0


class Alignment(Training):
    """Trains a composed generator's projector alone."""


class FineTuning(Training):
    """Trains LoRA on the language model, and the projector with it."""

    epochs: PositiveInt = 3
    learning_rate: PositiveFloat = 1e-4
    lora_rank: PositiveInt = 64
    lora_alpha: PositiveInt = 16
    lora_dropout: float = Field(default=0.05, ge=0, lt=1)
    abnormal_weight: int = optional(1, ge=1, le=100)
    """How often an epoch shows each chest report that has a finding."""
