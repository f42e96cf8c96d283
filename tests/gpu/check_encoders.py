"""Encoders and what is computed from them, on the GPU against the CPU."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn.functional import cosine_similarity, normalize

from likecase.concepts.lasso import NonNegativeLasso
from likecase.encoders.load import load_encoder
from likecase.heatmaps.explain import explain_image
from likecase.training.adaptation import adapt_encoder
from likecase.training.pairing import train_heads
from likecase.training.step import Options
from tests.support import tiny_encoders as tiny
from tests.support.encoder_references import tiny_conch
from tests.support.generator_zoo import cases

KINDS = ["dinov2", "regions", "clip", "siglip", "biomedclip", "cxr_clip", "timm", "kimianet", "conch"]
WITH_TEXT = {"clip", "siglip", "biomedclip", "cxr_clip"}


def entry_of(kind, folder, monkeypatch=None):
    if kind == "biomedclip":
        pytest.importorskip("open_clip")
    if kind == "regions":
        return tiny.tiny_dinov2(folder) | {"regions": {"layers": [1], "grid": 2}}
    return tiny_conch(folder, monkeypatch) if kind == "conch" else getattr(tiny, f"tiny_{kind}")(folder)


def both(entry, trained=None):
    spec = tiny.spec_of(entry)
    gpu, cpu = load_encoder(spec, trained), load_encoder(spec, trained, "cpu")
    assert gpu.device.type == "cuda"
    return gpu, cpu


def embedded(encoder, count=2):
    return encoder.embed_pixels(torch.stack([encoder.read(case.image) for case in cases(12)[:count]])).cpu()


def assert_alike(gpu, cpu, with_text):
    assert cosine_similarity(embedded(gpu), embedded(cpu)).min() > 0.99
    if with_text:
        assert cosine_similarity(gpu.embed_texts(tiny.TEXTS).cpu(), cpu.embed_texts(tiny.TEXTS)).min() > 0.99


def cohort():
    images = [case.image for case in cases(12)]
    columns = dict.fromkeys(["case_id", "image", "image_hash"], images)
    return pd.DataFrame(columns | {"text": tiny.TEXTS * 3, "split": ["train"] * 9 + ["val"] * 3})


@pytest.mark.parametrize("kind", KINDS)
def test_an_encoder_embeds_as_on_the_cpu(kind, tmp_path, monkeypatch):
    assert_alike(*both(entry_of(kind, tmp_path, monkeypatch) | {"precision": "bfloat16"}), kind in WITH_TEXT)


@pytest.mark.parametrize("kind", ["clip", "cxr_clip", "biomedclip"])
def test_heat_maps_are_those_of_the_cpu(kind, tmp_path):
    encoders = both(entry_of(kind, tmp_path) | {"precision": "float32"})
    gpu, cpu = (explain_image(encoder, cases(12)[0].image, ["left effusion"])[0].grid for encoder in encoders)
    np.testing.assert_allclose(gpu, cpu, atol=8)


def test_a_paired_encoder_is_fitted_and_loaded(tmp_path):
    spec = tiny.spec_of(entry := tiny.tiny_paired(tmp_path / "base"))
    train_heads(spec, cohort(), normalize(embedded(load_encoder(spec.vision), 12)).numpy(), tmp_path)
    assert_alike(*both(entry, tmp_path), True)


def test_adaptation_lowers_the_loss(tmp_path):
    base = tiny.tiny_cxr_clip(tmp_path / "base") | {"precision": "float16"}
    entry = {"kind": "adapted", "base": base, "epochs": 3, "batch_size": 9, "learning_rate": 0.01, "lora_dropout": 0}
    adapt_encoder(tiny.spec_of(entry), cohort(), None, tmp_path, scratch=tmp_path / "scratch", options=Options())
    first, *_, last = pd.read_csv(tmp_path / "loss.csv").query("split == 'train'")["loss"]
    assert last < first
    assert_alike(*both(entry, tmp_path), True)


def test_the_lasso_solves_as_on_the_cpu():
    concepts, images = normalize(torch.from_numpy(np.random.default_rng(0).normal(size=(70, 16)))).split([40, 30])
    found = NonNegativeLasso(concepts.to("cuda")).solve(images, 0.05)
    torch.testing.assert_close(found.cpu(), NonNegativeLasso(concepts).solve(images, 0.05), atol=1e-7, rtol=0)
    assert found.any()
