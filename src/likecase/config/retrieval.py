"""Settings of the search for neighbours."""

from typing import Annotated, Literal

from pydantic import Field

from likecase.config.base import Count, Settings

Exclude = Literal["patient", "image"]


class Retrieval(Settings):
    k: Annotated[Count, Field(le=1000)] = 3
    """Neighbours per case."""
    exclude: Exclude = "patient"
    """`patient` keeps out a query's patient, study, figure and image copies. `image` keeps out the query alone."""
