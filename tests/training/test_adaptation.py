import shutil

import pandas as pd
import pytest
import torch
from peft import PeftModel
from pydantic import ValidationError
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize
from torch.testing import assert_close

from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from likecase.encoders.lora import ADAPTER, attach_lora
from likecase.training import adaptation
from likecase.training.adaptation import adapt_encoder
from likecase.training.contrastive import contrastive_loss
from likecase.training.pairing import train_heads
from likecase.training.step import Options
from tests.support import tiny_encoders as tiny
from tests.support.checkpoints import assert_shareable
from tests.support.encoder_references import catalogue, noise

QUICK = {"kind": "adapted", "epochs": 4, "batch_size": 4, "learning_rate": 0.01}


@pytest.fixture
def cases(tmp_path):
    images = [str(tmp_path / f"{seed}.png") for seed in range(12)]
    for seed, image in enumerate(images):
        tiny.picture(seed=seed).save(image)
    columns = {"case_id": images, "image": images, "image_hash": images, "text": tiny.TEXTS * 3}
    return pd.DataFrame(columns | {"split": ["train"] * 9 + ["val"] * 2 + ["test"]})


def adapt(spec, cases, folder, heads=None):
    for name in ("out", "scratch"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    adapt_encoder(spec, cases, heads, folder / "out", scratch=folder / "scratch", options=Options(workers=2))
    return folder / "out"


def embed(encoder, cases):
    return encoder.embed_pixels(torch.stack([encoder.read(path) for path in cases["image"]]))


@pytest.mark.filterwarnings("error:.*adapter keys")
@pytest.mark.parametrize("build", [tiny.tiny_cxr_clip, tiny.tiny_paired, tiny.tiny_clip])
def test_adaptation_lowers_the_loss_and_loads_from_its_folder_alone(build, cases, tmp_path):
    spec, heads = tiny.spec_of(QUICK | {"base": build(tmp_path / "base")}), None
    if build is tiny.tiny_paired:
        (heads := tmp_path / "heads").mkdir()
        # Heads that had met the true pairs would leave the adapter nothing to learn.
        features = normalize(embed(load_encoder(spec.base.vision, device="cpu"), cases)).roll(1, dims=0)
        train_heads(spec.base, cases, features.numpy(), heads)
    base = load_encoder(spec.base, heads, "cpu")
    (tmp_path / "11.png").unlink()
    out = adapt(spec, cases, tmp_path, heads)
    assert_shareable(out, cases["case_id"])
    if heads:
        assert_shareable(heads, cases["case_id"])
        shutil.rmtree(heads)
    adapted = load_encoder(spec, out, "cpu")

    def loss(encoder):
        images, texts = embed(encoder, cases[:9]), encoder.embed_texts(tiny.TEXTS)
        return contrastive_loss(images, texts, torch.arange(9) % 4, encoder.temperature)

    assert loss(adapted) < loss(base)
    assert all(value.any() for value in load_file(out / ADAPTER).values())
    assert set(pd.read_csv(out / "loss.csv")["split"]) == {"train", "val"}
    plain = PeftModel.from_pretrained(base, out)
    assert_close(adapted.embed_pixels(noise()), plain.embed_pixels(noise()), atol=1e-4, rtol=1e-4)
    assert_close(adapted.embed_texts(tiny.TEXTS), plain.embed_texts(tiny.TEXTS), atol=1e-4, rtol=1e-4)

    state = {key: value.clone() for key, value in load_file(out / ADAPTER).items()}
    key, _ = state.popitem()
    save_file(state, out / ADAPTER)
    with pytest.raises(UserError, match=f"missing.*{key}"):
        load_encoder(spec, out)


def test_only_the_last_swin_stage_and_bert_layer_train(tmp_path):
    spec = tiny.spec_of({"kind": "adapted", "base": tiny.tiny_cxr_clip(tmp_path)})
    encoder = load_encoder(spec.base, device="cpu")
    attach_lora(encoder, spec)
    trained = [name for name, value in encoder.named_parameters() if value.requires_grad]
    places = ["vision.encoder.layers.1.blocks.0.", "vision.encoder.layers.1.blocks.1.", "text.model.encoder.layer.1."]
    # Two matrices on each of a block's six linear layers.
    assert [sum(name.startswith(place) for name in trained) for place in places] == [12, 12, 12]
    assert len(trained) == 36


def test_layers_large_enough_for_onednn_are_adapted_like_any_other(cases, tmp_path, monkeypatch):
    spec = tiny.spec_of(QUICK | {"epochs": 1, "base": tiny.tiny_clip(tmp_path / "base")})
    stock = embed(load_encoder(spec, adapt(spec, cases, tmp_path / "stock")), cases)
    monkeypatch.setattr("likecase.models.onednn.SMALLEST_WEIGHT", 1)
    assert_close(embed(load_encoder(spec, adapt(spec, cases, tmp_path / "onednn")), cases), stock, atol=1e-3, rtol=0)


def test_a_stopped_run_resumes_to_the_same_weights(cases, tmp_path, monkeypatch):
    spec = tiny.spec_of(QUICK | {"epochs": 2, "base": tiny.tiny_cxr_clip(tmp_path / "base")})
    unbroken = (adapt(spec, cases, tmp_path / "unbroken") / ADAPTER).read_bytes()
    calls = []

    def stopping(*arguments):
        calls.append(None)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return contrastive_loss(*arguments)

    monkeypatch.setattr(adaptation, "contrastive_loss", stopping)
    with pytest.raises(KeyboardInterrupt):
        adapt(spec, cases, tmp_path)
    assert (adapt(spec, cases, tmp_path) / ADAPTER).read_bytes() == unbroken
    # Six steps and three validations, and the call that was stopped.
    assert len(calls) == 10


def test_defaults_are_appendix_bs_and_a_base_needs_text():
    spec = tiny.spec_of(catalogue()["cxr-clip-adapted"])
    assert (spec.lora_rank, spec.lora_alpha, spec.lora_dropout) == (8, 16, 0.1)
    assert (spec.epochs, spec.learning_rate, spec.weight_decay) == (10, 5e-5, 0.01)
    with pytest.raises(ValidationError, match="no text tower"):
        tiny.spec_of({"kind": "adapted", "base": catalogue()["uni"]})
