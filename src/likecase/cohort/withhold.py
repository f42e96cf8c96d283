"""Takes the people who are scored out of an archive that is another data set."""

import logging
import shutil
from pathlib import Path

import pandas as pd

from likecase.cohort.leaks import LeakRule
from likecase.cohort.store import SIGNATURES, read_cases, with_signatures, write_cases
from likecase.core.errors import UserError

log = logging.getLogger(__name__)


def withhold_scored(archive: Path, scored: pd.DataFrame, out: Path) -> pd.DataFrame:
    """Writes and returns the archive's cohort without anyone whom the leak rule joins to a scored case."""
    cases = read_cases(archive)
    linked = LeakRule(with_signatures(cases, archive)).linked(scored)
    left = cases.drop(cases.index[sorted({row for rows in linked for row in rows})])
    if len(left) < len(cases):
        shared = f"{len(cases) - len(left):,} of the archive's {len(cases):,} cases share an id or an image with"
        if "train" not in set(left["split"]):
            raise UserError(
                f"{shared} the people who are scored, which leaves it no case to train on. If the two data sets "
                "number unrelated patients alike, give one of them other ids."
            )
        log.warning("%s the people who are scored, and are left out of it.", shared)
    write_cases(out, left)
    if (archive / SIGNATURES).exists():
        shutil.copyfile(archive / SIGNATURES, out / SIGNATURES)
    return left
