"""Settings of the heat maps on an experiment's page."""

from typing import Annotated

from pydantic import Field

from likecase.config.base import Name, Settings


class Heatmaps(Settings):
    cases: Annotated[int, Field(ge=0, strict=True)] = 16
    """How many of the scored cases get maps, as a seeded sample."""
    encoder: Name | None = None
    """An encoder with a text tower; by default the one that chose the concepts."""

    @property
    def asks_own_encoder(self) -> bool:
        return self.encoder is None
