"""The subgroups that an experiment is also scored in."""

from typing import Annotated

from pydantic import AfterValidator, Field

from likecase.config.base import Name

BUILT_IN = ("normal", "view")
Cuts = Annotated[list[float], Field(min_length=1), AfterValidator(lambda cuts: sorted(set(cuts)))]
Subgroup = Name | dict[Name, Cuts]
"""A name, or an attribute with the values at which its numbers are cut into levels."""


def cuts_by_name(subgroups: list[Subgroup]) -> dict[str, list[float]]:
    entries = ({given: list[float]()} if isinstance(given, str) else given for given in subgroups)
    return {name: cuts for entry in entries for name, cuts in entry.items()}
