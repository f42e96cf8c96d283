import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, T5Config, T5EncoderModel, T5ForConditionalGeneration

from likecase.config.base import Weights
from likecase.config.scoring import Scoring
from likecase.core.errors import UserError
from likecase.core.home import HOME
from likecase.scoring.metrics.bertscore import score
from likecase.scoring.score import score_systems
from likecase.scoring.tables.notes import table_notes
from tests.support.drafts import REPORTS, system, values
from tests.support.project import changed, run_here, write_light_project
from tests.support.tiny_encoders import tiny_bert

PAIRS = list(pairwise(REPORTS))


def bertscore_pairs(pairs, model, layer):
    return dict(zip(pairs, zip(*score(*zip(*pairs, strict=True), model, layer).values(), strict=True), strict=True))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return Weights(**tiny_bert(tmp_path_factory.mktemp("models") / "my-bert"))


def test_each_token_is_matched_with_its_nearest_whatever_the_batch(bert):
    tokenizer, model = AutoTokenizer.from_pretrained(bert.source), AutoModel.from_pretrained(bert.source).eval()
    found = bertscore_pairs([*PAIRS, *PAIRS, ("...", "Clear.")], bert, 1)
    assert found.pop(("...", "Clear.")) == (0, 0, 0) and len(found) == len(PAIRS)
    for pair in PAIRS:
        with torch.no_grad():
            given = (tokenizer(text, return_tensors="pt") for text in pair)
            text, reference = (model(**ids, output_hidden_states=True).hidden_states[1][0] for ids in given)
        precision, recall = (
            torch.stack([torch.cosine_similarity(token[None], other).max() for token in own[1:-1]]).mean().item()
            for own, other in ((text, reference), (reference, text))
        )
        assert list(found[pair]) == pytest.approx([2 / (1 / precision + 1 / recall), precision, recall], abs=1e-5)


def test_the_table_names_the_model_and_gives_an_empty_text_nothing(bert, caplog):
    long = "large " * 600
    settings = Scoring(metrics=["bertscore"], bertscore_model=bert)
    scores = score_systems([system("a", [long, ""], [long, long])], settings)
    assert "read only the first" in caplog.text
    assert values(scores, "a")["bertscore"] == pytest.approx(0.5)
    notes = table_notes(scores.metrics, scores.contrasts)
    assert "BERTScore is F1, not rescaled, by my-bert, last layer." in notes.further


@pytest.mark.slow
def test_the_workflows_tables_name_the_model_and_not_its_folder(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"metrics": ["bertscore"], "bertscore_model": bert.source, "bertscore_layer": 1}
    assert "score_metric" in run_here(tmp_path, changed(write_light_project(tmp_path), **settings), ["metrics"])
    assert "by my-bert, layer 1." in (tmp_path / "results/metrics/mine.md").read_text()


def test_the_layer_is_the_packages_unless_one_is_given(bert):
    assert (Scoring().bertscore_name, Scoring().chosen_layer) == ("FacebookAI/roberta-large, layer 17", 17)
    assert Scoring(bertscore_model="/models/roberta-base").chosen_layer == 10
    assert Scoring(bertscore_layer=3).chosen_layer == 3
    with pytest.raises(UserError, match="`bertscore_layer` is 17, but"):
        bertscore_pairs(PAIRS, bert, 17)


@pytest.mark.parametrize(("model", "layer"), [("microsoft/deberta-v3-base", 9), ("amazon/bort", 0), ("t5-large", 23)])
def test_the_layer_is_known_for_the_packages_other_models(model, layer):
    assert Scoring(bertscore_model=model).bertscore_name == f"{model}, layer {layer}"


def test_an_encoder_with_a_decoder_is_cut_before_its_closing_norm(bert, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(bert.source)
    config = T5Config(vocab_size=len(tokenizer), d_model=8, d_kv=4, d_ff=8, num_layers=2, num_heads=2)
    whole = T5ForConditionalGeneration(config)
    torch.nn.init.normal_(whole.encoder.final_layer_norm.weight)
    for part in whole, tokenizer:
        part.save_pretrained(tmp_path)
    first = T5EncoderModel.from_pretrained(tmp_path, num_layers=1).eval()
    text, reference = (first(tokenizer(text, return_tensors="pt")["input_ids"])[0][0] for text in PAIRS[0])
    precision = torch.cosine_similarity(text[1:-1, None], reference[None], dim=-1).amax(1).mean().item()
    assert bertscore_pairs(PAIRS, Weights(source=str(tmp_path)), 1)[PAIRS[0]][1] == pytest.approx(precision, abs=1e-5)


def test_rescaling_needs_no_new_scores_and_only_a_known_baseline():
    drafts, raw = system("a", [*REPORTS[:2], ""], REPORTS[:3]), np.array([[1, 0, 0], [0.83122575, 0, 0], [0, 0, 0]])
    settings = {"metrics": ["bertscore-rescaled"], "resamples": 200}
    found = values(score_systems([drafts], Scoring(**settings), numbers={"bertscore": [raw]}), "a")
    assert found["bertscore-rescaled"] == pytest.approx((1 + 0 - 4.925075) / 3)
    assert Scoring(**settings, bertscore_model="/m/roberta-base").for_tables["bertscore_model"] == {
        "source": "roberta-base"
    }
    for other in {"bertscore_layer": 3}, {"bertscore_model": "t5-small"}:
        with pytest.raises(UserError, match="has no baseline for"):
            score_systems([drafts], Scoring(**settings, **other))


THEIRS = """
from bert_score import score as bert_score

def score(texts, references, model):
    return dict(zip(["p", "r", "f"], bert_score(texts, references, model_type=model, num_layers=1)))
"""


@pytest.mark.slow
def test_the_bert_score_package_as_a_users_metric_gives_our_scores(bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(bert.source, "bert")
    # The package needs a tokenizer that states its limit.
    AutoTokenizer.from_pretrained("bert", model_max_length=512).save_pretrained("bert")
    (tmp_path / "theirs.py").write_text(THEIRS)
    (tmp_path / "theirs.txt").write_text(f"-c {HOME / 'envs/clinical.txt'}\nbert-score==0.3.13\n")
    entry = {"function": "theirs.py:score", "requirements": "theirs.txt", "model": "./bert", "rows": ["f", "p", "r"]}
    settings = {"metrics": ["bertscore", "theirs"], "bertscore_model": "./bert", "bertscore_layer": 1}
    config = changed(write_light_project(tmp_path), baselines=["random"], **settings) | {"metrics": {"theirs": entry}}
    run_here(tmp_path, config, ["metrics"])
    found = pd.read_csv("results/metrics/mine.csv").set_index("metric")["value"]
    ours = found[["bertscore", "bertscore-precision", "bertscore-recall"]]
    assert list(found[["f", "p", "r"]]) == pytest.approx(list(ours), abs=1e-6) and ours.max() < 0.999
