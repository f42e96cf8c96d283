"""The archive as the baselines that ignore the image see it."""

import pandas as pd

from likecase.cohort.leaks import LeakRule
from likecase.core.errors import UserError
from likecase.records import Neighbour


class Archive:
    def __init__(self, cases: pd.DataFrame) -> None:
        self.cases = cases.sort_values("case_id", ignore_index=True)
        self.case_ids: list[str] = self.cases["case_id"].tolist()
        self.texts: list[str] = self.cases["text"].tolist()

    def barred_groups(self, queries: pd.DataFrame) -> list[frozenset[str]]:
        """For each query, the groups in which the leak rule bars any case."""
        groups = self.cases["group_id"].to_numpy()
        return [frozenset(groups[rows]) for rows in LeakRule(self.cases).linked(queries)]

    def source(self, row: int) -> Neighbour:
        """An archive case as a draft's neighbour. Its score is zero, since no images were compared."""
        return Neighbour(case_id=self.case_ids[row], score=0.0, text=self.texts[row])


def nothing_left(baseline: str) -> UserError:
    return UserError(
        f"The archive has no report from another patient for the {baseline} baseline to give a case. "
        "Use a larger archive."
    )
