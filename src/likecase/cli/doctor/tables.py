"""Finds all that is wrong with a user's table at once, by row number. It opens no image but for DICOM headers."""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import LONGEST_TEXT
from likecase.cohort.formats import table
from likecase.cohort.formats.table_images import EMBEDDED
from likecase.cohort.ids import id_key
from likecase.cohort.splits import crossing
from likecase.config.datasets import Dataset
from likecase.readers.table_json import SPLIT_NAMES
from likecase.readers.tables import name_rows


def check_table(dataset: Dataset, path: Path) -> tuple[list[str], list[str]]:
    """Returns what would stop a run, and what a run would leave out or lack."""
    rows, stops = table.scan_dated_rows(dataset, path.expanduser().absolute())
    candidates = table.choose_cases(dataset, rows)
    candidates.leave_out(candidates.frame.drop(columns="date").duplicated(), "repeated row")
    candidates.leave_out(candidates.kept["text"].str.len() > LONGEST_TEXT, f"text over {LONGEST_TEXT:,} characters")
    frame = candidates.frame.set_axis(rows.index)
    kept = frame[frame["reason"] == ""]
    notes = [f"{name_rows(own.index)}: left out: {reason}." for reason, own in frame.groupby("reason") if reason]
    absent = ~(kept["image"].map(os.path.isfile).astype(bool) | kept["image"].str.startswith(EMBEDDED)) & dataset.images
    if absent.any():
        (stops if absent.mean() > dataset.max_bad_images else notes).append(
            f"{name_rows(kept.index[absent])}: the image is absent, such as {kept['image'][absent].iloc[0]}. "
            "If the images lie in another folder, name it in `image_root`."
        )
    if candidates.unit == "study":
        several = (kept["study_id"] != "") & (kept.groupby(["patient_id", "study_id"])["text"].transform("nunique") > 1)
        if several.any():
            stops.append(f"{name_rows(kept.index[several])}: one study has several texts. Correct its `study_id`.")
    stops += [f"{name_rows(at.index)}: {fault}" for at, fault in _faults(dataset, kept, absent) if len(at)]
    if dataset.views and (frame["view"] == "").all():
        stops.append("`views` is set, but no row has a view. Add a `view` column, or map one in `columns`.")
    elif kept.empty:
        stops.append("no case is left. Check the data set's options.")
    elif (given := set(kept["split"].str.lower().map(SPLIT_NAMES).dropna())) and (empty := {"train", "test"} - given):
        notes.append(f"no row is in the split {' or '.join(sorted(empty))}, which an experiment needs by default.")
    return stops, notes


def _faults(dataset: Dataset, kept: pd.DataFrame, absent: pd.Series) -> Iterator[tuple[pd.DataFrame, str]]:
    """Each fault that building the cohort refuses, with the rows that have it."""
    yield kept[kept["case_id"].duplicated(keep=False)], "different rows for one case. Keep one, or add a `case_id`."
    if not dataset.independent_cases:
        unknown = kept[(kept["patient_id"] == "") & ~absent]
        yield unknown, "no patient id. Fill it in or, if each is another patient, say `independent_cases: true`."
    if (kept["split"] != "").any():
        cases = kept.assign(split=kept["split"].str.lower().map(SPLIT_NAMES), patient=kept["patient_id"].map(id_key))
        yield cases[cases["split"].isna()], "the split is blank or unknown. Use train, val or test."
        yield crossing(cases[cases["patient"] != ""], "patient"), "a patient is in more than one split, which leaks."
