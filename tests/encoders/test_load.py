"""What must hold for every loader."""

import re

import pytest
import torch
from pydantic import ValidationError
from safetensors.torch import load_file, save_file

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.encoders.checkpoint import locate_checkpoint
from likecase.encoders.kinds.paired import load_text_tower
from likecase.encoders.load import load_encoder
from tests.support import tiny_encoders as tiny
from tests.support.encoder_references import catalogue, noise, tiny_conch

# For each loader: its builder, its weights file, and a key in it.
LOADERS = {
    "transformers": (tiny.tiny_dinov2, "model.safetensors", "encoder.layer.1.norm1.weight"),
    "clip": (tiny.tiny_clip, "model.safetensors", "text_model.encoder.layers.0.mlp.fc1.weight"),
    "siglip": (tiny.tiny_siglip, "model.safetensors", "vision_model.head.probe"),
    "open-clip": (tiny.tiny_biomedclip, "model/open_clip_pytorch_model.bin", "visual.trunk.blocks.3.attn.qkv.bias"),
    "cxr-clip": (
        tiny.tiny_cxr_clip,
        "swint_m.tar",
        "image_encoder.image_encoder.encoder.layers.1.blocks.0.output.dense.bias",
    ),
    "timm": (tiny.tiny_timm, "pytorch_model.bin", "blocks.0.mlp.fc2.weight"),
    "kimianet": (tiny.tiny_kimianet, "KimiaNetPyTorchWeights.pth", "module.model.0.norm5.running_var"),
    "conch": (tiny_conch, "pytorch_model.bin", "visual.trunk.norm.bias"),
    "paired": (tiny.tiny_paired, "text/model.safetensors", "encoder.layer.1.output.dense.weight"),
}


def prepare(name, folder, monkeypatch):
    """A function that loads the model afresh, and its weights file."""
    build, file, _ = LOADERS[name]
    spec = tiny.spec_of(build(folder, monkeypatch) if name == "conch" else build(folder))
    return (lambda: load_text_tower(spec) if name == "paired" else load_encoder(spec, device="cpu")), folder / file


@pytest.mark.parametrize("name", LOADERS)
def test_one_wrong_key_or_a_cut_file_fails_by_name(tmp_path, monkeypatch, name):
    (load, path), key = prepare(name, tmp_path, monkeypatch), LOADERS[name][2]
    if name == "cxr-clip":
        state, save = tiny.cxr_clip_state(), lambda state, path: torch.save({"model": state}, path)
    elif name == "kimianet":
        state, save = tiny.kimianet_model().state_dict(), torch.save
    elif path.suffix == ".safetensors":
        state, save = {key: value.clone() for key, value in load_file(path).items()}, save_file
    else:
        state, save = torch.load(path), torch.save
    value = state.pop(key)
    faults = [
        ({}, f"missing.*{re.escape(key)}"),
        ({f"{key}_old": value}, f"missing.*{re.escape(key)}.*\n.*unexpected.*{re.escape(key)}_old"),
        ({key: value, "stray.weight": value.clone()}, r"unexpected.*stray\.weight"),
        ({key: torch.cat([value, value])}, re.escape(key.removeprefix("visual."))),
    ]
    for change, message in faults:
        save(state | change, path)
        with pytest.raises(UserError, match=message):
            load()
    for content in (path.read_bytes()[:2000], b"", b"version https://git-lfs.github.com/spec/v1\n"):
        path.write_bytes(content)
        with pytest.raises(UserError, match=re.escape(str(path.parent))):
            load()


@pytest.mark.parametrize("name", [name for name in LOADERS if name != "paired"])
def test_an_embedding_ignores_its_batch_and_has_a_gradient_on_request(tmp_path, monkeypatch, name):
    encoder = prepare(name, tmp_path, monkeypatch)[0]()
    pixels = torch.stack([encoder.preprocess(tiny.picture(seed=seed)) for seed in range(3)])
    together = encoder.embed_pixels(pixels)
    assert not together.requires_grad
    assert torch.equal(together[1:2], encoder.embed_pixels(pixels[1:2]))
    assert encoder.tokens(pixels).ndim == 3
    encoder.embed_pixels(pixels.requires_grad_())[0, 0].backward()
    assert pixels.grad[0].any()


def test_texts_keep_their_order_and_stay_text(tmp_path):
    encoder = load_encoder(tiny.spec_of(tiny.tiny_cxr_clip(tmp_path)), device="cpu")
    texts = [*(f"{'a ' * (index * 7 % 40)}b" for index in range(50)), "word " * 999]
    torch.testing.assert_close(encoder.embed_texts(texts), torch.cat([encoder.embed_texts([text]) for text in texts]))
    torch.testing.assert_close(*encoder.embed_texts(["a [SEP] b", "a [ sep ] b"]))
    assert encoder.embed_texts([]).shape == (0, 16)


def test_numbers_that_are_not_finite_stop_the_job(tmp_path):
    with pytest.raises(UserError, match="precision"):
        load_encoder(tiny.spec_of(tiny.tiny_timm(tmp_path))).embed_pixels(noise() * torch.inf)


def test_a_folders_checkpoint_is_never_guessed(tmp_path):
    with pytest.raises(UserError, match="no weights file"):
        locate_checkpoint(Weights(source=str(tmp_path)))
    for name in ("a.pth", "b.bin", "._a.pth"):
        (tmp_path / name).touch()
    with pytest.raises(UserError, match=r"\(a.pth, b.bin\)"):
        locate_checkpoint(Weights(source=str(tmp_path)))
    assert locate_checkpoint(Weights(source=str(tmp_path), files=["*.bin"])) == tmp_path / "b.bin"


def test_the_catalogue_is_valid_and_says_which_entries_have_text():
    with_text = {name for name, entry in catalogue().items() if tiny.spec_of(entry).has_text}
    assert {"dinov2-minilm", "cxr-clip", "biomedclip", "clip-vit-large-336", "siglip"} <= with_text
    assert not with_text & {"dinov2-small", "uni", "kimianet", "conch"}


def test_trained_encoders_do_not_nest_or_load_untrained():
    paired = catalogue()["dinov2-minilm"]
    with pytest.raises(ValidationError, match="published tower"):
        tiny.spec_of(paired | {"vision": paired})
    with pytest.raises(UserError, match="trained first"):
        load_encoder(tiny.spec_of(paired))


@pytest.mark.parametrize("name", ["transformers", "clip", "cxr-clip", "timm"])
def test_reduced_precision_gives_nearly_the_same_float32_rows(tmp_path, monkeypatch, name):
    encoder = prepare(name, tmp_path, monkeypatch)[0]()
    exact = encoder.embed_pixels(noise())
    monkeypatch.setattr("likecase.encoders.base.dtype_on", lambda *_: torch.bfloat16)
    reduced = encoder.embed_pixels(noise())
    assert reduced.dtype == torch.float32
    assert not torch.equal(reduced, exact)
    assert torch.cosine_similarity(reduced, exact).min() > 0.99
