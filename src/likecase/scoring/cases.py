"""Makes sure that the systems of one table are scored on the same cases."""

from collections import Counter
from collections.abc import Collection, Sequence

from likecase.core.errors import UserError
from likecase.records import Draft
from likecase.scoring.metrics.tokens import is_empty


def align(systems: Sequence[Sequence[Draft]]) -> list[list[Draft]]:
    """Each system's drafts in the order of their case ids."""
    if not systems or not all(systems):
        raise UserError("There is nothing to score: a table needs at least one system, and each system a case.")
    if repeated := _repeated([_name(system) for system in systems]):
        raise UserError(f"These systems appear twice in one table: {_some(repeated)}.")
    aligned = [sorted(system, key=lambda draft: draft.case_id) for system in systems]
    for system in aligned:
        _check_alone(system)
        _check_same_cases(system, aligned[0])
    return aligned


def _check_alone(system: Sequence[Draft]) -> None:
    if repeated := _repeated([draft.case_id for draft in system]):
        raise UserError(
            f"{_name(system)} has duplicate case ids: {_some(repeated)}. Each case needs one row for each system."
        )
    if blank := [draft.case_id for draft in system if is_empty(draft.reference)]:
        raise UserError(f"These cases have a blank reference: {_some(blank)}. Fill it in, or take them out.")


def _check_same_cases(system: Sequence[Draft], first: Sequence[Draft]) -> None:
    both = f"{_name(system)} and {_name(first)}"
    if unshared := {draft.case_id for draft in system} ^ {draft.case_id for draft in first}:
        raise UserError(
            f"Systems in one table must have the same cases, but only one of {both} has: {_some(unshared)}. "
            "Give a missing prediction as a blank text, which scores as wrong."
        )
    for field, meaning in (("reference", "references"), ("group_id", "patients")):
        pairs = zip(system, first, strict=True)
        if unlike := [ours.case_id for ours, theirs in pairs if getattr(ours, field) != getattr(theirs, field)]:
            raise UserError(f"{both} give different {meaning} for the cases {_some(unlike)}. Make them the same.")


def _name(system: Sequence[Draft]) -> str:
    return f"{system[0].system!r} ({system[0].protocol})"


def _repeated(values: Sequence[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]


def _some(values: Collection[str]) -> str:
    shown = ", ".join(value[:60] for value in sorted(values)[:5])
    return shown if len(values) <= 5 else f"{shown} and {len(values) - 5:,} more"
