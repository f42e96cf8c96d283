"""Groups, splits, and the check that nothing crosses them."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from likecase.cohort.candidates import SPLITS
from likecase.cohort.ids import id_key
from likecase.core.errors import UserError
from likecase.core.hashing import draw
from likecase.core.wording import first_few

TRAIN_SHARE, VAL_SHARE = 0.8, 0.1


def draw_split(seed: int, group_id: str) -> str:
    """A group's split. It depends on no other group, so adding cases moves none."""
    number = draw(seed, group_id)
    return "train" if number < TRAIN_SHARE else "val" if number < TRAIN_SHARE + VAL_SHARE else "test"


def text_key(text: str) -> str:
    """A key that is equal for texts that differ only in case, spaces and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def join_pairs(pairs: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """Returns a function that gives the least name that a chain of these pairs leads to."""
    parent: dict[str, str] = {}

    def least(name: str) -> str:
        while (above := parent.get(name, name)) != name:
            parent[name] = parent.get(above, above)
            name = parent[name]
        return name

    for pair in pairs:
        low, high = sorted(map(least, pair))
        parent[high] = low
    return least


def join_groups(patient_ids: pd.Series, links: Iterable[pd.Series]) -> pd.Series:
    """For each case, the least patient id that a chain of shared patients and equal `links` values leads to."""
    firsts = (patient_ids.groupby(link).transform("first")[link != ""] for link in links)
    least = join_pairs(pair for first in firsts for pair in zip(patient_ids[first.index], first, strict=True))
    return pd.Series([least(patient) for patient in patient_ids], patient_ids.index, dtype=str)


def crossing(cases: pd.DataFrame, column: str) -> pd.DataFrame:
    """The cases whose value in `column` occurs in more than one split."""
    return cases[(cases.groupby(column)["split"].transform("nunique") > 1) & (cases[column] != "")]


def refuse_split_patients(cases: pd.DataFrame) -> None:
    given = cases[(cases["patient_id"] != "") & (cases["split"] != "")]
    crossed = crossing(given.assign(patient=given["patient_id"].map(id_key)), "patient")
    if len(crossed):
        ids = first_few(crossed["patient_id"])
        raise UserError(
            f"The given split puts a patient in more than one split, which leaks: {ids}. "
            "Keep each patient's cases together, or remove the split so that one is drawn.",
            private=[ids],
        )


def in_later_split(cases: pd.DataFrame, column: str) -> pd.Series:
    """For each case whose value in `column` also lies in a later split, the id of a case there.

    Leaving out the earlier ones keeps the test split whole.
    """
    crossed = crossing(cases, column)
    ranked = crossed.assign(rank=crossed["split"].map(SPLITS.index)).sort_values(["rank", "case_id"])
    last = ranked.groupby(column)[["split", "case_id"]].transform("last")
    return last["case_id"][last["split"] != ranked["split"]]


def check_leaks(cases: pd.DataFrame) -> dict[str, Any]:
    """Lists what lies in several splits, for `leaks.json`."""
    return {
        "patients_in_several_splits": sorted(set(crossing(cases, "patient_id")["patient_id"])),
        "groups_in_several_splits": sorted(set(crossing(cases, "group_id")["group_id"])),
        "images_in_several_splits": sorted(
            sorted(copies) for _, copies in crossing(cases, "picture").groupby("picture")["case_id"]
        ),
    }
