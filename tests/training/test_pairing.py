import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy, linear, normalize
from torch.testing import assert_close

from likecase.core.errors import UserError
from likecase.encoders.heads import HEADS, project_embeddings
from likecase.encoders.load import load_encoder
from likecase.training.contrastive import contrastive_loss
from likecase.training.pairing import fit_heads, train_heads
from tests.support.encoder_references import catalogue, noise
from tests.support.tiny_encoders import TEXTS, spec_of, tiny_paired


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    return spec_of(tiny_paired(tmp_path_factory.mktemp("paired")))


@given(st.lists(st.integers(0, 4), min_size=1, max_size=9))
def test_loss_sets_each_pair_against_other_reports_only(reports):
    distinct, report = torch.tensor(reports).unique(return_inverse=True)
    torch.manual_seed(0)
    images, texts = torch.randn(len(report), 4, requires_grad=True), torch.randn(len(distinct), 4)
    logits = normalize(images) @ normalize(texts).T / 0.1
    terms = []
    for image, own in enumerate(report):
        rivals = [image, *(other for other in range(len(report)) if report[other] != own)]
        terms += [-logits[image].log_softmax(0)[own], -logits[rivals, own].log_softmax(0)[0]]
    loss = contrastive_loss(images, texts, report, 0.1)
    assert_close(loss, torch.stack(terms).mean())
    assert torch.autograd.grad(loss, images)[0].isfinite().all()


def test_loss_is_clips_where_reports_differ():
    images, texts, order = normalize(torch.randn(6, 4)), normalize(torch.randn(6, 4)), torch.arange(6)
    expected = (cross_entropy(images @ texts.T / 0.1, order) + cross_entropy(texts @ images.T / 0.1, order)) / 2
    assert_close(contrastive_loss(images, texts, order, 0.1), expected)


def planted(count, signal):
    """Two views of four shared factors, among noise and far from the origin."""
    torch.manual_seed(0)
    factors = torch.randn(count, 4)
    return [normalize(signal * factors @ torch.randn(4, size) + torch.randn(count, size) + 20) for size in (30, 20)]


@pytest.mark.parametrize("validation", [0, 2, 60])
def test_heads_match_unseen_pairs(spec, validation):
    (images, texts), used = planted(260, signal=1), 100 + validation
    heads, _ = fit_heads(spec, images[:used], texts, torch.arange(used), torch.arange(used) < 100)
    seen = normalize(linear(images[-100:], heads["vision.weight"], heads["vision.bias"]))
    said = normalize(linear(texts[-100:], heads["text.weight"], heads["text.bias"]))
    # The share of wrong reports that outrank the right one: a half by chance.
    assert (seen @ said.T > (seen * said).sum(1, keepdim=True)).float().mean() < 0.1


def test_training_stops_where_there_is_nothing_to_learn(spec):
    longer = spec.model_copy(update={"steps": 5000})
    _, record = fit_heads(longer, *planted(160, signal=0), torch.arange(160), torch.arange(160) < 100)
    losses = record["validation_loss"]
    assert record["kept_step"] == min(losses, key=losses.get) < max(losses) < 5000


def test_projection_equals_the_loaded_encoder_and_test_cases_play_no_part(spec, tmp_path):
    vision = normalize(load_encoder(spec.vision, device="cpu").embed_pixels(noise(12))).numpy()
    cases = pd.DataFrame({"text": TEXTS * 3, "split": ["train"] * 9 + ["val", "test", "test"]})
    train_heads(spec, cases[:10], vision[:10], tmp_path)
    without_tests = (tmp_path / HEADS).read_bytes()
    train_heads(spec, cases, vision, tmp_path)
    assert (tmp_path / HEADS).read_bytes() == without_tests

    encoder, projected = load_encoder(spec, tmp_path, "cpu"), project_embeddings(vision, tmp_path)
    assert_close(torch.tensor(projected), normalize(encoder.embed_pixels(noise(12))), atol=1e-4, rtol=0)
    assert np.array_equal(projected[3:4], project_embeddings(vision[3:4], tmp_path))
    assert encoder.embed_texts(TEXTS).shape == (4, spec.width)
    with pytest.raises(UserError, match=r"vision\.weight"):
        load_encoder(spec.model_copy(update={"width": 8}), tmp_path)


def test_one_report_is_too_few(spec, tmp_path):
    cases = pd.DataFrame({"text": ["a", "a", "b"], "split": ["train", "train", "val"]})
    with pytest.raises(UserError, match="two different reports"):
        train_heads(spec, cases, np.eye(3), tmp_path)


@pytest.mark.slow
def test_real_minilm_gives_what_sentence_transformers_does():
    from sentence_transformers import SentenceTransformer

    from likecase.encoders.kinds.paired import load_text_tower

    spec = spec_of(catalogue()["dinov2-minilm"])
    expected = SentenceTransformer(spec.text.source, device="cpu").encode(TEXTS, convert_to_tensor=True)
    assert_close(normalize(load_text_tower(spec)(TEXTS)), expected)
