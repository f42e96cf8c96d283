import numpy as np
import pandas as pd
import pytest

from likecase.core.errors import UserError
from likecase.retrieval.rerank import _as_scores


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        (["12", "7", "30"], "not their ids"),
        (pd.Series(["12", "7", "30"]), "not their ids"),
        (["a", "b", "c"], "other things"),
        ([1, 2], r"shape \(2,\)"),
        (None, "returned None"),
        ([1, np.nan, 2], "NaN"),
    ],
)
def test_a_retriever_must_give_each_candidate_a_number(returned, said):
    with pytest.raises(UserError, match=said):
        _as_scores(returned, 3)


def test_a_sorted_series_scores_the_candidates_that_its_index_names():
    assert _as_scores(pd.Series([3, -np.inf, 2]).sort_values(), 3).tolist() == [3, -np.inf, 2]
