"""Whether a reference bears out what a draft says. The pages and the figure judge by this one rule."""

from collections.abc import Iterable

from likecase.findings.mentions import Mention
from likecase.findings.targets import target_of

_SIDES = {None: set[str](), "left": {"left"}, "right": {"right"}, "both": {"left", "right"}}


def counterparts(claim: Mention, true: Iterable[Mention]) -> list[Mention]:
    """The reference's mentions of the same finding, or failing those of the same observation."""
    alike = [other for other in true if target_of(other.finding) == target_of(claim.finding)]
    return [other for other in alike if other.finding == claim.finding] or alike


def is_on_wrong_side(claim: Mention, true: Iterable[Mention]) -> bool:
    """Where either text names no side, none is wrong."""
    sides = set().union(*(_SIDES[other.side] for other in counterparts(claim, true)))
    return bool(sides and _SIDES[claim.side] - sides)
