"""Through the real f1chexbert and radgraph, on random weights."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from likecase.config.clinical import Chexbert, Radgraph
from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.scoring.clinical.chexbert import label_texts
from likecase.scoring.clinical.radgraph import score_pairs
from likecase.scoring.score import score_systems
from tests.support.clinical_env import clinical_python  # noqa: F401
from tests.support.drafts import NORMAL, some_reports, system, values

pytestmark = pytest.mark.slow
TEXTS, REFERENCES = some_reports(20, 1), some_reports(20, 0)
LONG = "No pleural effusion. " * 200


@pytest.fixture(scope="module")
def python(clinical_python):  # noqa: F811
    return clinical_python


@pytest.fixture(scope="module")
def models(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinical")
    script = Path(__file__).parents[2] / "support" / "tiny_clinical.py"
    given = json.dumps({"texts": TEXTS, "references": REFERENCES})
    subprocess.run([python, "-I", script], input=given, text=True, cwd=folder, check=True)
    return folder


def expected(models, name):
    return json.loads((models / "expected.json").read_bytes())[name]


@pytest.mark.parametrize("file", [".", "before-torch-1.6.pth"])
def test_chexbert_scores_are_the_packages(models, python, file):
    settings = Chexbert(weights=models / file, bert=models / "bert-base-uncased")
    labels = label_texts(["", " \n", *TEXTS, *REFERENCES, LONG], settings, python)
    assert labels.index.is_unique
    assert labels.loc[["", " \n"]].isna().all(axis=None)
    assert len(labels.loc[TEXTS].drop_duplicates()) > 1
    scoring = Scoring(metrics=["chexbert"], resamples=200)
    ours = values(score_systems([system("a", TEXTS, REFERENCES)], scoring, chexbert=labels), "a")
    assert {metric: ours[metric] for metric in expected(models, "chexbert")} == pytest.approx(
        expected(models, "chexbert")
    )


def test_an_empty_checkpoint_does_not_load(models, python):
    with pytest.raises(UserError, match=r"lacks weights: \d+, such as bert\."):
        label_texts(TEXTS, Chexbert(weights=models / "empty.pth", bert=models / "bert-base-uncased"), python)


def test_radgraph_scores_are_the_packages_whatever_the_case_and_the_blanks(models, python, caplog):
    settings = Radgraph(weights=models / "radgraph-xl.tar.gz", bert=models / "bert-base-uncased")
    blanks = [("", NORMAL), (" \n", NORMAL), ("\\n", NORMAL), (NORMAL, " ")]
    pairs = list(zip(TEXTS, REFERENCES, strict=True))
    odd = [(NORMAL.upper(), NORMAL), (LONG, NORMAL), ("Normal", NORMAL), ("a \u200b\ufffd b", NORMAL)]
    table = score_pairs([*blanks, *pairs, *odd], settings, python).set_index(["text", "reference"])
    assert (table.loc[blanks] == 0).all(axis=None)
    assert (table.loc[[(NORMAL.upper(), NORMAL)]] == 1).all(axis=None)
    for level, rewards in expected(models, "radgraph").items():
        assert any(0 < reward < 1 for reward in rewards)
        np.testing.assert_allclose(table.loc[pairs, level], rewards)
    assert "first 512 words of 1 texts" in caplog.text


def test_another_model_types_weights_do_not_load(models, python):
    settings = Radgraph(model_type="radgraph", weights=models / "radgraph-xl", bert=models / "bert-base-uncased")
    with pytest.raises(UserError, match="no labels for the model type radgraph"):
        score_pairs([(NORMAL, NORMAL)], settings, python)
