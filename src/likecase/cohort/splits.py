"""Groups, splits, and the check that nothing crosses them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from likecase.cohort.candidates import SPLITS, some
from likecase.core.errors import UserError
from likecase.core.hashing import draw


def draw_split(seed: int, patient_id: str, train: float = 0.8, val: float = 0.1) -> str:
    number = draw(seed, patient_id)
    return "train" if number < train else "val" if number < train + val else "test"


def text_keys(texts: pd.Series) -> pd.Series:
    """Equal for texts that differ only in case, spaces and punctuation."""
    return texts.map(lambda text: "".join(filter(str.isalnum, text.casefold())))


def join_groups(patient_ids: pd.Series, links: Iterable[pd.Series]) -> pd.Series:
    """For each case, the least patient id that a chain of shared patients and equal `links` values leads to."""
    patients = list(patient_ids)
    parent = {patient: patient for patient in patients}

    def top(patient: str) -> str:
        while parent[patient] != patient:
            parent[patient] = parent[parent[patient]]
            patient = parent[patient]
        return patient

    for link in links:
        first: dict[str, str] = {}
        for patient, value in zip(patients, link, strict=True):
            low, high = sorted((top(patient), top(first.setdefault(value, patient))))
            parent[high] = low
    return pd.Series([top(patient) for patient in patients], patient_ids.index, dtype=str)


def crossing(cases: pd.DataFrame, column: str) -> pd.DataFrame:
    """The cases whose value in `column` occurs in more than one split."""
    return cases[cases.groupby(column)["split"].transform("nunique") > 1]


def refuse_split_patients(cases: pd.DataFrame) -> None:
    crossed = crossing(cases[(cases["patient_id"] != "") & (cases["split"] != "")], "patient_id")
    if len(crossed):
        raise UserError(
            f"The given split puts a patient in more than one split, which leaks: {some(crossed['patient_id'])}. "
            "Keep each patient's cases together, or remove the split so that one is drawn."
        )


def leaking_copies(cases: pd.DataFrame) -> pd.Series:
    """For each case whose image also lies in a later split, that split's case. So the test split stays whole."""
    crossed = crossing(cases, "pixel_hash")
    ranked = crossed.assign(rank=crossed["split"].map(SPLITS.index)).sort_values(["rank", "case_id"])
    last = ranked.groupby("pixel_hash")[["split", "case_id"]].transform("last")
    return last["case_id"][last["split"] != ranked["split"]]


def check_leaks(cases: pd.DataFrame) -> dict[str, Any]:
    return {
        "patients_in_several_splits": sorted(set(crossing(cases, "patient_id")["patient_id"])),
        "groups_in_several_splits": sorted(set(crossing(cases, "group_id")["group_id"])),
        "images_in_several_splits": sorted(
            sorted(copies) for _, copies in crossing(cases, "pixel_hash").groupby("pixel_hash")["case_id"]
        ),
    }
