from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from likecase.core.errors import UserError
from likecase.plugins.plugin import Plugin
from likecase.plugins.tracking import opened_files
from likecase.retrieval.rerank import Reranker, _as_scores


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        (["12", "7", "30"], "not their ids"),
        (pd.Series(["12", "7", "30"]), "not their ids"),
        (["a", "b", "c"], "other text"),
        ([1, 2], "returned 2 for 3 candidates"),
        (None, "returned None"),
        ([1, np.nan, 2], "NaN"),
    ],
)
def test_a_retriever_must_give_each_candidate_a_number(returned, said):
    with pytest.raises(UserError, match=said):
        _as_scores(returned, 3)


def ranked(tmp_path, body):
    """The ids that a retriever with this body puts first, of three whose search scores fall."""
    (tmp_path / "ideas.py").write_text(f"import numpy as np, pandas as pd\ndef f(query, c):\n    {body}")
    images = [str(tmp_path / f"{name}.png") for name in "abcq"]
    for image in images:
        Path(image).touch()
    archive = pd.DataFrame({"case_id": list("abc"), "patient_id": "p", "image": images[:3], "text": "Clear."})
    pool = [SimpleNamespace(case_id=name, score=score) for name, score in zip("abc", (3, 2, 1), strict=True)]
    index = SimpleNamespace(archive=archive, pools=lambda *_, **__: [pool])
    reranker = Reranker(index, np.eye(3), Plugin.read(f"{tmp_path}/ideas.py:f"), 3)
    queries = pd.DataFrame({"case_id": ["q"], "image": images[3:]})
    return "".join(neighbour.case_id for neighbour in reranker.search(queries, np.eye(3)[:1], [{}], 3, "patient")[0])


@pytest.mark.parametrize(
    ("body", "order"),
    [
        ("return pd.Series([3, -np.inf, 2]).sort_values()", "acb"),
        ("c.sort_values('score', inplace=True); return -c['score']", "cba"),
        ("return -c.set_index('case_id')['score'].sort_values()", "cba"),
        ("c['score'] *= -1; return c['score'].to_numpy()", "cba"),
        ("c.set_index('case_id', inplace=True); return -c['score'].to_numpy()", "cba"),
    ],
)
def test_a_sorted_series_scores_the_candidates_that_its_index_names(tmp_path, body, order):
    assert ranked(tmp_path, body) == order


@pytest.mark.parametrize(
    "body",
    [
        "c.sort_values('score', inplace=True); return -c['score'].to_numpy()",
        "c.sort_values('score', inplace=True); return pd.Series(-c['score'].to_numpy())",
        "c.sort_values('score', inplace=True, ignore_index=True); return (-c['score']).sort_values()",
    ],
)
def test_numbers_for_candidates_that_were_sorted_in_place_are_refused(tmp_path, body):
    with pytest.raises(UserError, match=r"ideas.py:f` reordered its input in place"):
        ranked(tmp_path, body)


def test_the_images_that_a_retriever_is_handed_are_not_its_data_files(tmp_path):
    with opened_files() as files:
        ranked(tmp_path, "return [len(open(path).read() + open(query['image']).read()) for path in c['image']]")
    assert files == set()
