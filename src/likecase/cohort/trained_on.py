"""Which cases a checkpoint was trained on. A pinned one outlives its split, so scoring it has to ask."""

from pathlib import Path

import pandas as pd

from likecase.core.errors import UserError
from likecase.core.files import atomic_write

TRAINED_ON = "trained_on.parquet"
COLUMNS = ["patient_id", "image_hash"]


def write_trained_on(checkpoint: Path, cases: pd.DataFrame) -> None:
    with atomic_write(checkpoint / TRAINED_ON) as temporary:
        cases[COLUMNS].to_parquet(temporary, index=False)


def refuse_trained_on(checkpoint: Path, queries: pd.DataFrame) -> None:
    seen = pd.read_parquet(checkpoint / TRAINED_ON)
    leaked = queries[COLUMNS].isin({column: set(seen[column]) for column in COLUMNS}).any(axis="columns")
    if leaked.any():
        raise UserError(
            f"{checkpoint} was trained on the patients or images of {leaked.sum()} of the cases to score. "
            "Restore the split that it was trained under, or remove it from `pinned`."
        )
