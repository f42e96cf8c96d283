"""Settings of the SpLiCE concepts, and of their ablation."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from likecase.config.base import Count, Settings

# The solver holds a matrix of concepts by concepts, and the dictionary is centred, which leaves nothing of one alone.
VocabularySize = Annotated[int, Field(ge=2, le=10_000)]
# Images and concepts are unit vectors, so from 1 upwards every coefficient is zero.
Lambda = Annotated[float, Field(gt=0, lt=1)]


class Concepts(Settings):
    vocabulary_size: VocabularySize = 200
    lambda_: Lambda = Field(default=0.05, alias="lambda")
    """The penalty in CEMRAG's Eq. 1. The SpLiCE package's `l1_penalty` is twice this."""
    top: Count = 5
    """The most concepts that a prompt names: the paper's tau."""
    mentions: Literal["affirmed", "all"] = "affirmed"
    """Which mentions make the vocabulary. The paper counts all, denied ones too."""


class Ablation(Settings):
    """The grid of CEMRAG's Appendix A.1. The paper's figures for 0.1, 0.3 and 0.5 may be in `l1_penalty` units."""

    vocabulary_sizes: list[VocabularySize] = Field(default=[100, 200, 500, 700, 1000], min_length=1)
    lambdas: list[Lambda] = Field(default=[0.05, 0.1, 0.15, 0.25, 0.3, 0.5], min_length=1)
    tops: list[Count] = Field(default=[3, 5, 7], min_length=1)

    @field_validator("vocabulary_sizes", "lambdas", "tops")
    @classmethod
    def _in_order(cls, values: list[float]) -> list[float]:
        return sorted(set(values))
