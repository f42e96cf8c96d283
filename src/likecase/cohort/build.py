"""From raw files to a cohort."""

from pathlib import Path

from likecase.cohort.candidates import Candidates, some
from likecase.cohort.flow import write_flow
from likecase.cohort.screening import screen_images
from likecase.cohort.sources import read_candidates
from likecase.cohort.splits import (
    check_leaks,
    draw_split,
    join_groups,
    leaking_copies,
    refuse_split_patients,
    text_keys,
)
from likecase.cohort.store import write_cases
from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION, write_json

COLUMNS = ["case_id", "patient_id", "study_id", "group_id", "image", "image_hash", "text", "split"]


def build_cohort(dataset: Dataset, root: Path, out: Path, *, memo: Path, cache: Path, workers: int) -> None:
    """Writes `cases.parquet`, `flow.csv`, `left_out.csv` and `leaks.json`."""
    candidates = read_candidates(dataset, root, cache, workers)
    _leave_out_repeats(candidates, root)
    refuse_split_patients(candidates.kept)
    screen_images(candidates, dataset.max_bad_images, memo, workers)
    if candidates.kept.empty:
        reasons = ", ".join(f"{why}: {count:,}" for why, count in candidates.frame["reason"].value_counts().items())
        raise UserError(f"No case is left of {root} ({reasons or 'it has no rows'}). Check the data set's options.")
    _group_and_split(candidates, dataset)
    copies = leaking_copies(candidates.kept)
    if not dataset.keep_copies:
        candidates.leave_out(copies != "", "copy of an image in another split", copies)

    cases = candidates.kept
    write_cases(out, cases[COLUMNS + (["view", "view_inferred"] if (cases["view"] != "").any() else [])])
    write_flow(candidates, out)
    left_out = 0 if dataset.keep_copies else len(copies)
    write_json(
        out / "leaks.json", {"format_version": FORMAT_VERSION, **check_leaks(cases), "copies_left_out": left_out}
    )


def _leave_out_repeats(candidates: Candidates, root: Path) -> None:
    candidates.leave_out(candidates.frame.duplicated(), "repeated row")
    ids = candidates.kept["case_id"]
    if ids.duplicated().any():
        raise UserError(
            f"{root} has different rows for one case: {some(ids[ids.duplicated()])}. "
            "Remove the wrong ones, or give every row its own `case_id`."
        )


def _group_and_split(candidates: Candidates, dataset: Dataset) -> None:
    cases, frame = candidates.kept, candidates.frame
    patients, pixels = cases["patient_id"], cases["pixel_hash"]
    texts = [text_keys(cases["text"])] if dataset.group_by_text or dataset.format == "arch" else []
    frame["group_id"] = groups = join_groups(patients, [*texts, pixels])
    frame["view_inferred"] = frame["view_inferred"].replace("", "no")
    if (cases["split"] == "").all():
        # Where texts join patients a whole group is drawn. Elsewhere a patient's id alone decides, so that none moves.
        units = groups if texts else patients
        frame["split"] = units.map({unit: draw_split(dataset.seed, unit) for unit in units.unique()})
