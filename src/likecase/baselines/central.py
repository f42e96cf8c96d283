"""The retriever `central`: of the nearest cases, first those whose reports are most like the others'."""

from typing import Any

import numpy as np
import pandas as pd

from likecase.baselines.overlap import Overlap


def rank(query: dict[str, Any], candidates: pd.DataFrame) -> np.ndarray:
    return Overlap(candidates["text"].tolist()).with_others(np.arange(len(candidates)))
