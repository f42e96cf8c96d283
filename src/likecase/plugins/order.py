"""Keeps a function's results with the items that they are for, whatever it has sorted."""

from collections.abc import Sequence
from typing import Any

from likecase.core.errors import UserError


class GivenOrder:
    """Remembers the order of the lists and data frames in a call. A frame's first column names its rows."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        self._lists = [(given, list(given)) for given in arguments if isinstance(given, list)]
        self._frames = [(given, given.iloc[:, 0].copy()) for given in arguments if hasattr(given, "columns")]

    def restore(self, returned: Any, function: str) -> Any:
        """Puts a Series in the order of the rows that its index names. Anything else needs inputs that kept theirs."""
        if isinstance(returned, dict):
            return {key: self.restore(value, function) for key, value in returned.items()}
        labels = list(returned.index) if hasattr(returned, "iloc") else []
        for _, names in self._frames:
            if _is_permutation(labels, list(names)):
                return returned.loc[list(names)]
        in_order = list(range(len(labels)))
        is_numbered = bool(labels) and _is_permutation(labels, in_order)
        # A new Series is numbered from 0 whatever its rows, so its index names none of them.
        is_new = labels == in_order and type(getattr(returned, "index", None)).__name__ == "RangeIndex"
        if self._is_reordered() and (is_new or not is_numbered or self._is_renumbered()):
            raise UserError(
                f"`{function}` reordered its input in place, so its results cannot be matched with the cases. "
                "Sort a copy, or return a pandas Series that keeps the index which the rows came with."
            )
        return returned.sort_index() if is_numbered else returned

    def _is_reordered(self) -> bool:
        orders = [(list(map(id, now)), list(map(id, before))) for now, before in self._lists]
        orders += [(list(now.get(names.name, now.index)), list(names)) for now, names in self._frames]
        orders += [(list(now.index), list(names.index)) for now, names in self._frames]
        return any(now != before and _is_permutation(now, before) for now, before in orders)

    def _is_renumbered(self) -> bool:
        """Whether a frame's rows have other numbers in its index than they came with."""
        return any(names.name in now and dict(now[names.name]) != dict(names) for now, names in self._frames)


def _is_permutation(some: list[Any], others: list[Any]) -> bool:
    return len(some) == len(others) and set(some) == set(others)
