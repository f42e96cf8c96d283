from itertools import pairwise

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from likecase.config.base import Weights
from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.scoring.metrics.bertscore import bertscore_pairs
from likecase.scoring.score import score_systems
from likecase.scoring.tables.notes import notes
from tests.support.drafts import REPORTS, system, values
from tests.support.project import changed, run_here, write_light_project
from tests.support.tiny_encoders import tiny_bert

PAIRS = list(pairwise(REPORTS))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return Weights(**tiny_bert(tmp_path_factory.mktemp("models") / "my-bert"))


def test_each_token_is_matched_with_its_nearest_whatever_the_batch(bert):
    tokenizer, model = AutoTokenizer.from_pretrained(bert.source), AutoModel.from_pretrained(bert.source).eval()
    found = bertscore_pairs([*PAIRS, *PAIRS, ("...", "Clear.")], bert, 1).set_index(["text", "reference"])
    assert len(found) == len(PAIRS)
    for pair in PAIRS:
        with torch.no_grad():
            given = (tokenizer(text, return_tensors="pt") for text in pair)
            text, reference = (model(**ids, output_hidden_states=True).hidden_states[1][0] for ids in given)
        precision, recall = (
            torch.stack([torch.cosine_similarity(token[None], other).max() for token in own[1:-1]]).mean().item()
            for own, other in ((text, reference), (reference, text))
        )
        assert list(found.loc[pair]) == pytest.approx([2 / (1 / precision + 1 / recall), precision, recall], abs=1e-5)


def test_the_table_names_the_model_and_gives_an_empty_text_nothing(bert, caplog):
    long = "large " * 600
    pairs = bertscore_pairs([(long, long)], bert, None)
    assert "read only the first" in caplog.text
    settings = Scoring(metrics=["bertscore"], bertscore_model=bert)
    scores = score_systems([system("a", [long, ""], [long, long])], settings, bertscore=pairs)
    assert values(scores, "a")["bertscore"] == pytest.approx(0.5)
    assert "BERTScore is F1, not rescaled, by my-bert, last layer." in notes(scores.metrics, scores.contrasts)


@pytest.mark.slow
def test_the_workflows_tables_name_the_model_and_not_its_folder(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"metrics": ["bertscore"], "bertscore_model": bert.source, "bertscore_layer": 1}
    assert "score_bertscore" in run_here(tmp_path, changed(write_light_project(tmp_path), **settings), ["metrics"])
    assert "by my-bert, layer 1." in (tmp_path / "results/metrics/mine.md").read_text()


def test_the_layer_is_the_packages_unless_one_is_given(bert):
    assert (Scoring().bertscore_name, Scoring().chosen_layer) == ("FacebookAI/roberta-large", 17)
    assert Scoring(bertscore_model="/models/roberta-base").chosen_layer == 10
    assert Scoring(bertscore_layer=3).chosen_layer == 3
    with pytest.raises(UserError, match="`bertscore_layer` is 17, but"):
        bertscore_pairs(PAIRS, bert, 17)
