"""Another tool's drafts as a system."""

import logging
from collections.abc import Mapping

import pandas as pd

from likecase.cohort.ids import id_key, meant_ids
from likecase.cohort.store import blank_evidence
from likecase.core.errors import UserError
from likecase.core.wording import first_few
from likecase.records import Draft

log = logging.getLogger(__name__)


def import_drafts(queries: pd.DataFrame, texts: Mapping[str, str], known: pd.Series, file: str) -> list[Draft]:
    """A draft for every query, marked as missing where `texts` has none. `known` holds all the cohort's case ids."""
    own = set(known)
    texts = dict(zip(meant_ids(texts, own), texts.values(), strict=True)) | dict(texts)
    drafts = [
        Draft(**dict(case), text=texts.get(case.case_id, ""), missing=case.case_id not in texts)
        for case in blank_evidence(queries)
    ]
    if (missing := sum(draft.missing for draft in drafts)) == len(drafts):
        if not own.isdisjoint(texts):
            raise UserError(
                f"{file} has drafts for cases of this data set, but for none that is scored. They may be of another "
                "split: check `queries`, `split_seed` and `limit`."
            )
        theirs, ours = first_few(texts), first_few(queries["case_id"])
        raise UserError(
            f"{file} has no draft for any case that is scored. Its ids look like {theirs}, and ours like {ours}. "
            "Use the `case_id` of the cohort's cases.parquet.",
            private=[theirs, ours],
        )
    if missing:
        log.warning("%s lacks %d of the %d cases, which are scored as wrong.", file, missing, len(drafts))
    return drafts


def refuse_other_splits(texts: Mapping[str, str], cases: pd.DataFrame, split: str, file: str) -> None:
    """Where a data set is split in several ways, only a file's ids can tell which split its tool was trained under."""
    given = cases["case_id"].map(id_key).isin(set(map(id_key, texts)))
    if split != "all" and (others := (given & (cases["split"] != split)).sum()):
        raise UserError(
            f"{file} has drafts for {others:,} cases that are not in the split `{split}` under this `split_seed`, "
            "so its tool may have been trained on those that are. results/splits/ lists each experiment's split. "
            "Give each seed a file of its scored cases alone, as in `theirs-{split_seed}.csv`."
        )
