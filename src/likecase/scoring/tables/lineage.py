"""What a table of the workflow says of itself: which cases, which archive, and what the leak check found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from likecase.config.strategies import PRIOR
from likecase.records import Draft
from likecase.records.store import Leaks

if TYPE_CHECKING:
    from likecase.scoring.tables.files import Scores

SPLITS = {"test": "the test split", "val": "the validation split (not a test result)", "all": "all cases"}
WAYS_TO_LEAK = {"cases_retrieved": "retrieved a sibling", "cases_fitted_on": "were trained or tuned on"}
MANY_UNLIKE = 0.1
"""A smaller share is no cause for a warning, since the threshold is set to flag a few of any archive's own kind."""


def with_lineage(
    scores: "Scores", about: Mapping[str, str], leaks: Mapping[str, Leaks], systems: Sequence[list[Draft]]
) -> "Scores":
    """Adds columns to the metrics. `about` names the split and both data sets, and `leaks` goes with `systems`."""
    rows = [
        {"system": drafts[0].system, "protocol": drafts[0].protocol, **about, "own_model": found.imported}
        | {"cases_fitted_on": found.fitted_on, "cases_retrieved": found.retrieved}
        | {"cases_unlike_archive": sum(bool(draft.unlike_archive) for draft in drafts)}
        | {"unit": "image" if drafts[0].other_images is None else "study", "cases_given_prior": _with_prior(drafts)}
        for found, drafts in zip(leaks.values(), systems, strict=True)
    ]
    return replace(scores, metrics=scores.metrics.merge(pd.DataFrame(rows).convert_dtypes(), how="left"))


def _with_prior(drafts: Sequence[Draft]) -> int | None:
    """How many of a system's cases had a prior report, or None for a system that is given none."""
    return sum(bool(draft.fields[PRIOR]) for draft in drafts) if PRIOR in drafts[0].fields else None


def scored_cases(ours: pd.DataFrame) -> str:
    """Names the split and the data set, for one table or for a sweep's. `likecase score` knows neither."""
    if "scored" not in ours:
        return ""
    found = ours[["scored", "split", "unit"]].drop_duplicates().to_numpy()
    return " and ".join(f"{SPLITS[split]} of {name}{', by study' * (unit == 'study')}" for name, split, unit in found)


def on_sources(ours: pd.DataFrame) -> Iterator[str]:
    """Yields a sentence on the scored cases and one on their archive, for each archive."""
    for _, rows in ours.groupby(["scored", "searched"], sort=False) if "scored" in ours else ():
        dataset, split, archive = rows[["scored", "split", "searched"]].iloc[0]
        searched = "its other cases" if (split, archive) == ("all", dataset) else f"the training split of {archive}"
        yield f"Scored: {scored_cases(rows)}. Archive: {searched}."


def protocols(ours: pd.DataFrame) -> Iterator[str]:
    """Yields each protocol with what the leak check found. Without that check no leak is ruled out."""
    for protocol, rows in ours.groupby("protocol", sort=False):
        if "cases_fitted_on" in ours:
            leaked = [f"{most} leaked ({how})" for column, how in WAYS_TO_LEAK.items() if (most := _most(rows, column))]
            yield f"{protocol}; {', and '.join(leaked) or 'no case leaked'}"
        else:
            most = _most(rows.assign(cases=rows["value"] * rows["n"] * (rows["metric"] == "leaked-share")), "cases")
            yield f"{protocol}{most and f'; {most} leaked (retrieved a sibling)'}"


def lineage_warnings(ours: pd.DataFrame) -> Iterator[str]:
    """Yields the exceptions to the leak check, and says if many images are strange to the archive."""
    if "cases_fitted_on" not in ours:
        return
    if len(given := ours[pd.to_numeric(ours["cases_given_prior"], errors="coerce").notna()]):
        names, count = given["system"].unique(), _most(given, "cases_given_prior") or "no case"
        yield (
            f"As an exception, these systems were given the patient's previous report: {', '.join(names)}. "
            f"There was one for {count if given['cases_given_prior'].nunique() > 1 else count.removeprefix('up to ')}"
            f"{', and copy-prior gives the others the constant report' * ('copy-prior' in names)}."
        )
    if imported := ", ".join(ours.loc[ours["own_model"].astype(str) == "True", "system"].unique()):
        yield f"Leaks through a model whose training cases are unknown were not checked: {imported}."
    yield from on_unlike_images(ours, many=True)


def on_unlike_images(ours: pd.DataFrame, *, many: bool) -> Iterator[str]:
    """Counts the images that are unlike the archive, if there are `many` or else if there are a few."""
    if "cases_unlike_archive" in ours and (unlike := _most(ours, "cases_unlike_archive")):
        share = (pd.to_numeric(ours["cases_unlike_archive"]) / ours["n"]).max()
        if (share > MANY_UNLIKE) == many:
            yield f"In {unlike}, the image is unlike anything in the archive."


def _most(rows: pd.DataFrame, column: str) -> str:
    """The largest count of any system, such as "up to 3 of 40 cases", or nothing where all are zero."""
    counts = pd.to_numeric(rows[column])
    return f"up to {counts.max():,.0f} of {rows['n'].iloc[counts.argmax()]:,.0f} cases" if counts.any() else ""
