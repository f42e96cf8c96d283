"""Joins each case to its concepts and neighbours."""

from collections.abc import Sequence

import pandas as pd

from likecase.cohort.store import cases_of
from likecase.records import Evidence, Neighbour


def gather_evidence(
    cases: pd.DataFrame, concepts: Sequence[list[str]] | None, neighbours: Sequence[list[Neighbour]] | None
) -> list[Evidence]:
    """`concepts` and `neighbours` follow the rows of `cases`, or are None for a system that goes without."""
    evidence = cases_of(cases)
    for field, values in (("concepts", concepts), ("neighbours", neighbours)):
        for case, value in zip(evidence, values, strict=True) if values is not None else ():
            setattr(case, field, value)
    return evidence
