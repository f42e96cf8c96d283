"""Checks that a function gave one number, one row of numbers or one text for each item."""

from numbers import Real
from typing import Any

import numpy as np

from likecase.core.errors import UserError


def one_for_each(returned: Any, count: int, who: str, items: str, *, rows: bool = False) -> np.ndarray:
    """Returns [count], or with `rows` [count, k]. None becomes NaN, which is for the caller to judge."""
    need = f"{who} must return a list with one {'row of numbers' if rows else 'number'} for each of its {items}"
    is_array = isinstance(returned, np.ndarray) and returned.dtype.kind == "f" and returned.ndim == 1 + rows
    listed = returned if is_array else _as_list(returned, need)
    if len(listed) != count:
        raise UserError(f"{need}, but it returned {len(listed):,} for {count:,} {items}.")
    if is_array:
        return np.asarray(returned)
    numbers = [_numbers(_as_list(row, need), need) for row in listed] if rows else _numbers(listed, need)
    if rows and len(set(map(np.size, numbers))) > 1:
        raise UserError(f"{need}, but its rows differ in length.")
    return np.array(numbers, dtype=float)


def text_for_each(returned: Any, count: int, who: str, items: str) -> list[str]:
    need = f"{who} must return a list with one text for each of its {items}"
    if len(listed := _as_list(returned, need)) != count:
        raise UserError(f"{need}, but it returned {len(listed):,} for {count:,} {items}.")
    if odd := [type(text).__name__ for text in listed if not isinstance(text, str)]:
        raise UserError(f"{need}, but its list holds a {odd[0]}.")
    return list(listed)


def _as_list(returned: Any, need: str) -> Any:
    # Arrays, series and tensors all have `tolist`.
    listed = returned.tolist() if hasattr(returned, "tolist") else returned
    if not isinstance(listed, list | tuple | range):
        raise UserError(f"{need}, but it returned {'None' if listed is None else f'a {type(listed).__name__}'}.")
    return listed


def _numbers(listed: Any, need: str) -> list[Any]:
    values = [value.item() if getattr(value, "ndim", None) == 0 else value for value in listed]
    for value in values:
        if not isinstance(value, Real | None):
            # Case ids that are digits would otherwise pass for numbers.
            text = ", and not their ids or other text" if isinstance(value, str) else ""
            raise UserError(f"{need}{text}, but its list holds a {type(value).__name__}.")
    return [np.nan if value is None else float(value) for value in values]
