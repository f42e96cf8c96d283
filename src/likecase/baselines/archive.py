"""The archive as the baselines that ignore the image see it."""

import pandas as pd

from likecase.core.errors import UserError
from likecase.records import Evidence, Neighbour


class Archive:
    def __init__(self, cases: pd.DataFrame) -> None:
        cases = cases.sort_values("case_id")
        self.case_ids: list[str] = cases["case_id"].tolist()
        self.texts: list[str] = cases["text"].tolist()
        self.rows_of: dict[str, list[int]] = {}
        self._groups_showing: dict[str, set[str]] = {}
        for row, (group, image) in enumerate(zip(cases["group_id"], cases["image_hash"], strict=True)):
            self.rows_of.setdefault(group, []).append(row)
            self._groups_showing.setdefault(image, set()).add(group)

    def own_groups(self, case: Evidence) -> frozenset[str]:
        """The archive's groups that a query may not draw on: its own, and any that holds a copy of its image."""
        groups = frozenset(self._groups_showing.get(case.image_hash, ()))
        return groups | {case.group_id} if case.group_id in self.rows_of else groups

    def source(self, row: int) -> Neighbour:
        """Its score is zero, since no images were compared."""
        return Neighbour(case_id=self.case_ids[row], score=0.0, text=self.texts[row])


def nothing_left(baseline: str, case: Evidence) -> UserError:
    return UserError(
        f"The archive has no report from another patient for the {baseline} baseline to give case {case.case_id!r}. "
        "Use a larger archive."
    )
