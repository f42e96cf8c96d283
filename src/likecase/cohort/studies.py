"""Joins the images of a study into one case, which built-in encoders and generators know by its key image."""

import pandas as pd

from likecase.cohort.ids import DICOM_UID, id_key
from likecase.cohort.people import OTHERS
from likecase.cohort.view_names import FAMILIES, view_keys
from likecase.cohort.views import frontality, name_views
from likecase.core.errors import UserError
from likecase.core.wording import first_few

# Any other view, such as an oblique, ranks between an unknown one and a lateral.
RANKS = {
    **{view: place for place, view in enumerate(FAMILIES["FRONTAL"])},
    "": 3,
    **dict.fromkeys(FAMILIES["LATERAL"], 5),
}
OTHER_VIEW = 4


def view_ranks(views: pd.Series) -> pd.Series:
    """The lower its rank, the better an image stands for its study."""
    return view_keys(views).map(RANKS).fillna(OTHER_VIEW)


def with_inferred_views(images: pd.DataFrame, workers: int) -> pd.DataFrame:
    """Adds a `frontality`, and the view that it suggests, wherever no given view tells a study's key image."""
    ranks, studies = view_ranks(images["view"]), images["study_id"]
    best = (ranks == RANKS[""]) & (ranks == ranks.groupby(studies).transform("min"))
    scores = frontality(images["image"][best & (best.groupby(studies).transform("sum") > 1)], workers)
    images = images.assign(frontality=scores)
    images.loc[scores.index, "view"], images.loc[scores.index, "view_inferred"] = name_views(scores), "yes"
    return images


def join_studies(images: pd.DataFrame) -> pd.DataFrame:
    """The row of each study's key image, with lists of its other images. Ties go to the first path."""
    order = images.reindex(columns=["view", "frontality", "image"])
    # The images whose view was inferred had none, and come in the order of their scores.
    order["view"] = view_ranks(images["view"].mask(order["frontality"].notna(), ""))
    order = order.sort_values(list(order.columns), ascending=[True, False, True])
    ranked = images.loc[order.index].drop_duplicates(["study_id", "image_hash"])
    is_other = ranked["study_id"].duplicated()
    studies, others = ranked[~is_other].copy(), ranked[is_other]
    for column, listed in OTHERS.items():
        of_study: dict[str, list[object]] = {study: [] for study in studies["study_id"]}
        for study, value in zip(others["study_id"], others[column], strict=True):
            of_study[study].append(value)
        studies[listed] = pd.Series(list(of_study.values()), studies.index, dtype=object)
    return studies


def refuse_mixed_studies(images: pd.DataFrame) -> None:
    """A DICOM UID shows that two patient ids are one person's, and any other study id does not."""
    studies = images["study_id"]
    told = images[["text"]].assign(patient=images["patient_id"].map(id_key).mask(studies.str.fullmatch(DICOM_UID), ""))
    if len(mixed := studies[(told.groupby(studies).transform("nunique") > 1).any(axis=1)]):
        raise UserError(
            f"A study has one patient and one report, but the images of {(ids := first_few(mixed))} have different "
            "texts or patients. Give every row its right `study_id`, or set `unit: image`.",
            private=[ids],
        )
