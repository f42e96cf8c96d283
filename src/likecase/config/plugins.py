"""What the entries of the `retrievers` and `metrics` catalogues share."""

import re

from pydantic import Field, field_validator

from likecase.config.base import Settings


class Function(Settings):
    function: str = Field(min_length=1)
    """`FILE.py:NAME`, with the file's path from where likecase runs."""
    reads: list[str] = []
    """The data files that it opens. A change to one then reruns it, as a change to its code does."""

    @field_validator("function")
    @classmethod
    def _names_a_function(cls, function: str) -> str:
        if function and not re.fullmatch(r"(.+\.py|likecase(\.\w+)+):\w+", function):
            raise ValueError("write it as FILE.py:FUNCTION, such as ideas.py:rerank")
        return function
