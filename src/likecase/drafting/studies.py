"""Tells which of the files given to `draft` are one study, and joins them as a cohort's studies are joined."""

import pandas as pd

from likecase.cohort.people import OTHERS, each_image
from likecase.cohort.studies import join_studies, with_inferred_views
from likecase.core.errors import UserError
from likecase.readers.images.load import dicom_tags

# A study seldom has over four images, so more suggest a folder of many patients.
MOST_IN_STUDY = 12


def as_studies(images: pd.DataFrame, known: pd.DataFrame, *, is_certain: bool) -> pd.DataFrame:
    """A row for each study. Files go by their DICOM patient and study, or else by their folder.

    Unless the user `is_certain`, it refuses a group that seems to hold several studies.
    """
    paths = images["path"]
    keys = known["image_hash"] if OTHERS["image_hash"] in known else []
    folders = paths.map(lambda path: f"{path.absolute().parent}/")
    in_folder = images["dicom_study"] == ""
    # An anonymiser may give every patient one study id.
    studies = images["dicom_study"].mask(in_folder, folders) + images["dicom_patient"]
    views = [dicom_tags(path, ["ViewPosition"])[0] for path in paths]
    # A known study keeps its key image, and so gets the draft that the workflow gave it.
    images = images.assign(
        study_id=studies, view=pd.Series(views, images.index).mask(images["image_hash"].isin(keys), "PA")
    )
    images = with_inferred_views(images.assign(view_inferred=""), workers=1)
    hashes = each_image(known, "image_hash") if len(known) else pd.Series()
    group_of = dict(zip(hashes, known["group_id"].iloc[hashes.index], strict=True)) if len(known) else {}
    for _, own in [] if is_certain else images.groupby("study_id"):
        frontals = own["view"][in_folder].isin(["PA", "AP", "Frontal"]).sum()
        if len(own) > MOST_IN_STUDY or frontals > 1 or own["image_hash"].map(group_of).nunique() > 1:
            raise UserError(
                f"This experiment drafts one report for a study, and {len(own):,} images in {folders[own.index[0]]} "
                "may be of several. Give each study a folder, or say `--unit study` if they are one, or else "
                "`--unit image`."
            )
    return join_studies(images).assign(study_id="").sort_index().reset_index(drop=True)
