"""From raw files to a cohort."""

from pathlib import Path

import pandas as pd

from likecase.cohort.candidates import FIELD, LONGEST_TEXT, SEVERAL_PATIENTS, Candidates
from likecase.cohort.fields import write_fields
from likecase.cohort.flow import write_flow
from likecase.cohort.ids import DICOM_UID, MOST_ALIASES, id_key, with_prefix
from likecase.cohort.parts import STUDY_COLUMNS
from likecase.cohort.priors import find_priors
from likecase.cohort.screening import name_images, screen_images
from likecase.cohort.sources import read_candidates
from likecase.cohort.splits import (
    check_leaks,
    draw_split,
    in_later_split,
    join_groups,
    join_pairs,
    refuse_split_patients,
    text_key,
)
from likecase.cohort.store import HEADER_IDS, write_cases, write_signatures
from likecase.cohort.studies import join_studies, refuse_mixed_studies, with_inferred_views
from likecase.config.datasets import Dataset
from likecase.config.strategies import PRIOR, PRIOR_CASE
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION, write_json
from likecase.core.wording import first_few
from likecase.findings.chest import are_chest_reports

COLUMNS = ["case_id", "patient_id", "study_id", "group_id", "image", "image_hash", "text", "split"]


def build_cohort(
    dataset: Dataset, root: Path, out: Path, *, memo: Path, cache: Path, workers: int, split_seed: int | None = None
) -> None:
    """Writes the cases, their signatures and their fields, `flow.csv`, `left_out.csv` and `leaks.json`.

    `split_seed` draws another split, unless the data set comes with one. Phantoms always take the new one.
    """
    candidates = read_candidates(dataset, root, cache, workers)
    _leave_out_repeats(candidates, root)
    candidates.leave_out(candidates.kept["text"].str.len() > LONGEST_TEXT, f"text over {LONGEST_TEXT:,} characters")
    refuse_split_patients(candidates.kept)
    if candidates.unit == "study":
        refuse_mixed_studies(candidates.kept)
    if dataset.images:
        screen_images(candidates, dataset.max_bad_images, memo, workers)
    else:
        name_images(candidates)
    if candidates.kept.empty:
        reasons = ", ".join(f"{why}: {count:,}" for why, count in candidates.frame["reason"].value_counts().items())
        raise UserError(f"No case is left of {root} ({reasons or 'it has no rows'}). Check the data set's options.")
    _group_and_split(candidates, dataset, split_seed)
    copies, others = (in_later_split(candidates.kept, column) for column in ("picture", "person"))
    if not dataset.keep_copies:
        candidates.leave_out(copies != "", "copy of an image in another split", copies)
        candidates.leave_out(others != "", "patient is in another split under another id", others)

    cases = _with_prefix(_with_priors(_as_cases(candidates, dataset, workers), candidates), dataset.id_prefix)
    views = ["view", "view_inferred"] * bool((cases["view"] != "").any())
    write_cases(out, cases.filter([*COLUMNS, *STUDY_COLUMNS, *views, *["date"] * bool((cases["date"] != "").any())]))
    write_signatures(out, cases)
    write_fields(out, cases, dataset.fields or dataset.field_names)
    write_flow(candidates, cases, out)
    leaks = check_leaks(candidates.kept) | {"copies_left_out": 0 if dataset.keep_copies else len(copies)}
    write_json(out / "leaks.json", {"format_version": FORMAT_VERSION, **leaks})


def _as_cases(candidates: Candidates, dataset: Dataset, workers: int) -> pd.DataFrame:
    images = candidates.kept
    if candidates.unit == "image":
        return images
    if dataset.images and are_chest_reports(images["text"]):
        images = with_inferred_views(images, workers)
    studies = join_studies(images)
    return studies.assign(case_id=studies["study_id"])


def _with_priors(cases: pd.DataFrame, candidates: Candidates) -> pd.DataFrame:
    """Adds the fields of each case's prior, where there are dates and the table does not give priors itself."""
    if FIELD + PRIOR in cases:
        return cases.assign(**{FIELD + PRIOR_CASE: ""})
    if (candidates.frame["date"] == "").all():
        return cases
    priors = find_priors(candidates.frame, cases)
    return cases.assign(**{FIELD + PRIOR: priors["text"], FIELD + PRIOR_CASE: priors["case_id"]})


def _with_prefix(cases: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """It comes after the split, which it therefore does not move."""
    columns = ["patient_id", "study_id", "group_id", *HEADER_IDS] if prefix else []
    return cases.assign(**{name: cases[name].map(lambda typed: with_prefix(prefix, typed)) for name in columns})


def _leave_out_repeats(candidates: Candidates, root: Path) -> None:
    candidates.leave_out(candidates.frame.drop(columns="date").duplicated(), "repeated row")
    ids = candidates.kept["case_id"]
    if ids.duplicated().any():
        raise UserError(
            f"{root} has different rows for one case: {(shown := first_few(ids[ids.duplicated()]))}. "
            "Remove the wrong ones, or give every row its own `case_id`. An image can be in one study only.",
            private=[shown],
        )


def _group_and_split(candidates: Candidates, dataset: Dataset, split_seed: int | None) -> None:
    """Adds each case's `person` and `group_id`, and draws the split where none is given."""
    cases, frame = candidates.kept, candidates.frame
    # One person may stand under several ids: spelt in two ways, or seen in one study, picture or header.
    patients = cases["patient_id"]
    keys, studies = patients.map(id_key), cases["study_id"]
    for column in HEADER_IDS:
        frame[column] = cases[column].mask(keys.groupby(cases[column]).transform("nunique") > MOST_ALIASES, "")
    keys = keys.map(join_pairs(_confused_patients(frame)))
    links = [keys, studies.where(studies.str.fullmatch(DICOM_UID), ""), cases["picture"]]
    frame["person"] = people = join_groups(patients, [*links, *(candidates.kept[column] for column in HEADER_IDS)])
    texts = [cases["text"].map(text_key)] if dataset.group_by_text or dataset.format == "arch" else []
    frame["group_id"] = groups = join_groups(people, texts)
    frame["view_inferred"] = frame["view_inferred"].replace("", "no")
    if (cases["split"] == "").all() or (dataset.phantoms and split_seed is not None):
        seed = dataset.seed if split_seed is None else split_seed
        frame["split"] = groups.map({group: draw_split(seed, group) for group in groups.unique()})


def _confused_patients(frame: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of patients under whom one file is listed. Its rows are left out, but the two may be one person."""
    listed = frame[frame["image"].isin(frame["image"][frame["reason"] == SEVERAL_PATIENTS])]
    keys = listed["patient_id"].map(id_key)
    return list(zip(keys, keys.groupby(listed["image"]).transform("first"), strict=True))
