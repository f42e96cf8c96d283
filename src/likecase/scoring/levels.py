"""Each case's level of a subgroup, such as `abnormal` or `65 or over`."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from likecase.cohort.formats.table_rows import BLANKS
from likecase.config.datasets import Declared
from likecase.core.errors import UserError
from likecase.findings.chest import DETECT, are_chest_reports
from likecase.findings.labeler import present

MOST_LEVELS = 50
UNKNOWN = "unknown"
# DICOM writes an age as 045Y, and de-identified tables write the highest ones as 90+ or >89.
# 1,200 could be either of two numbers, and is none.
NUMBER = r"^[>≥]?=?\s*(-?\d+(?:\.\d+|,\d\d?)?)\s*(?:\+|[Yy]\w*)?$"


def normal_levels(references: pd.Series, declared: Declared = DETECT) -> pd.Series:
    """A case is normal if our labeler gives its reference No Finding."""
    if not are_chest_reports(references, declared):
        raise UserError("The subgroup `normal` needs English chest reports. Give the cases an attribute instead.")
    return pd.Series(np.where(present(references.tolist())[:, -1], "normal", "abnormal"), references.index)


def as_levels(name: str, values: pd.Series, cuts: Sequence[float] = ()) -> pd.Series:
    """Categories in the order of a table. Values that differ only in case are one level, and a blank is unknown."""
    # Among words, `None` may be a level like any other.
    known = values[~values.isin(["", *(BLANKS if cuts else ())])]
    if known.empty:
        raise UserError(f"No scored case has a `{name}`, so there are no subgroups by it.")
    if cuts:
        numbers = pd.to_numeric(known.str.extract(NUMBER)[0].str.replace(",", "."))
        if odd := int(numbers.isna().sum()):
            raise UserError(f"`{name}` is to be cut into ranges, but it is no number for {odd:,} cases.")
        at = [np.format_float_positional(cut, trim="-") for cut in map(float, cuts)]
        order = [f"under {at[0]}", *(f"{low} to under {high}" for low, high in pairwise(at)), f"{at[-1]} or over"]
        levels = pd.cut(numbers, [-np.inf, *cuts, np.inf], right=False, labels=order).astype(str)
    else:
        levels = known.groupby(known.str.casefold()).transform(lambda spellings: spellings.mode()[0])
        levels = levels.mask(levels.str.casefold() == UNKNOWN, UNKNOWN)
        order = sorted(
            set(levels) - {UNKNOWN}, key=lambda level: level.zfill(12) if level.isdigit() else level.casefold()
        )
    if len(order) > MOST_LEVELS:
        raise UserError(
            f"`{name}` has {len(order):,} levels, and the limit is {MOST_LEVELS}. If they are numbers, give the "
            f"values to cut them at: `{{{name}: [40, 65]}}` in a config, or `--by {name}=40,65`."
        )
    filled = levels.reindex(values.index, fill_value=UNKNOWN)
    return filled.astype(pd.CategoricalDtype([*order, UNKNOWN], ordered=True))
