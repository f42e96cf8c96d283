import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import BertConfig, BertModel, BertTokenizer

from likecase.config.base import Weights
from likecase.config.load import merge
from likecase.core.errors import UserError
from likecase.scoring.metrics.cosine import embed_texts
from tests.support.project import run_here, write_light_project
from tests.support.tiny_encoders import tiny_bert

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "effusion", "large"]


@pytest.fixture
def bert(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    model = BertModel(BertConfig(vocab_size=len(VOCABULARY), max_position_embeddings=16, **sizes)).eval()
    model.save_pretrained(tmp_path)
    BertTokenizer(vocab={token: index for index, token in enumerate(VOCABULARY)}).save_pretrained(tmp_path)
    return model


def test_vectors_are_unit_mean_pooled_states_and_cuts_are_counted(bert, tmp_path, caplog):
    vectors = embed_texts(["no effusion", "large " * 30, "no effusion"], Weights(source=str(tmp_path)))
    with torch.no_grad():
        pooled = bert(torch.tensor([[2, 5, 6, 3]])).last_hidden_state[0].mean(dim=0)
    assert len(vectors) == 2
    np.testing.assert_allclose(vectors["no effusion"], pooled / pooled.norm(), atol=1e-5)
    assert "first 16 tokens of 1 texts" in caplog.text


def test_missing_weights_stop_the_job_by_name(bert, tmp_path):
    state = load_file(tmp_path / "model.safetensors")
    del state["embeddings.word_embeddings.weight"]
    save_file(state, tmp_path / "model.safetensors", metadata={"format": "pt"})
    with pytest.raises(UserError, match="word_embeddings"):
        embed_texts(["no effusion"], Weights(source=str(tmp_path)))


def test_weights_that_torch_cannot_read_safely_get_a_message(bert, tmp_path):
    (tmp_path / "model.safetensors").unlink()
    torch.save({**bert.state_dict(), "settings": range(3)}, tmp_path / "pytorch_model.bin")
    with pytest.raises(UserError, match="saved as safetensors"):
        embed_texts(["no effusion"], Weights(source=str(tmp_path)))


@pytest.mark.slow
def test_the_workflows_tables_name_the_cosine_model_that_was_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = {"metrics": ["cosine"], "cosine_model": tiny_bert(tmp_path / "my-pathology-bert")}
    run_here(tmp_path, merge(write_light_project(tmp_path), {"experiments": {"mine": mine}}), ["metrics"])
    for suffix in ("csv", "md", "tex"):
        table = (tmp_path / f"results/metrics/mine.{suffix}").read_text()
        assert "my-pathology-bert" in table
        assert "MiniLM" not in table
        assert tmp_path.name not in table
