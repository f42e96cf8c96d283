import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy.stats import norm, zscore

from likecase.core.errors import UserError
from likecase.core.vectors import unit_rows
from likecase.encoders.heads import project_embeddings
from likecase.encoders.load import load_encoder
from likecase.encoders.preprocess import field_of_view
from likecase.training.pairing import train_heads
from tests.support import tiny_encoders as tiny
from tests.support.encoder_references import catalogue, noise


def load(entry, **regions):
    return load_encoder(tiny.spec_of(entry | {"regions": regions}), device="cpu")


def saved(model, folder):
    tiny.randomised(model).save_pretrained(folder)
    return {"kind": "transformers", "weights": str(folder), "preprocessing": {"resize": tiny.SIDE}}


@pytest.mark.parametrize(("layers", "grid"), [([1], 2), ([1, 2], 3)])
def test_each_region_gives_its_weighted_mean_and_spread_and_later_blocks_are_dropped(tmp_path, layers, grid):
    config = transformers.Dinov2WithRegistersConfig(
        hidden_size=8, num_hidden_layers=3, num_attention_heads=2, image_size=tiny.SIDE, patch_size=8
    )
    model = transformers.Dinov2WithRegistersModel(config).eval()
    encoder = load(saved(model, tmp_path), layers=layers, grid=grid)
    pixels, side = noise()[:1], tiny.SIDE // 8
    states = model(pixels, output_hidden_states=True).hidden_states
    rows, columns = (np.indices((side, side)).reshape(2, -1) + 0.5) / side
    expected = np.zeros((2, grid, grid, 8))
    for layer in layers:
        patches = zscore(states[layer][0, 1 + config.num_register_tokens :].detach().numpy(), axis=1)
        for row, column in np.ndindex(grid, grid):
            weights = norm.pdf(rows * (grid + 1), row + 1, 0.4) * norm.pdf(columns * (grid + 1), column + 1, 0.4)
            expected[0, row, column] += np.average(patches, 0, weights) / len(layers)
            expected[1, row, column] += np.cov(patches.T, aweights=weights, ddof=0).diagonal() ** 0.5 / len(layers)
    assert encoder.embed_pixels(pixels)[0].numpy() == pytest.approx(expected.ravel(), abs=1e-3)
    assert len(encoder.vision.encoder.layer) == max(layers)


def test_gradients_reach_every_pixel(tmp_path):
    pixels = noise().clone().requires_grad_()
    load(tiny.tiny_dinov2(tmp_path), layers=[1, 2]).embed_pixels(pixels).square().sum().backward()
    assert torch.isfinite(pixels.grad).all()
    assert (pixels.grad != 0).all()


def test_regions_can_be_paired_with_a_text_tower(tmp_path):
    entry = tiny.tiny_paired(tmp_path)
    entry["vision"]["regions"] = {"layers": [1]}
    spec = tiny.spec_of(entry)
    vision = unit_rows(load_encoder(spec.vision, device="cpu").embed_pixels(noise(8)).numpy())
    train_heads(spec, pd.DataFrame({"text": tiny.TEXTS * 2, "split": "train"}), vision, tmp_path)
    paired = unit_rows(load_encoder(spec, tmp_path, "cpu").embed_pixels(noise(8)).numpy())
    assert paired == pytest.approx(project_embeddings(vision, tmp_path), abs=1e-4)


def test_a_missing_block_and_a_tower_in_stages_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"block 3, and .* has 2"):
        load(tiny.tiny_dinov2(tmp_path / "vit"), layers=[3])
    config = transformers.SwinConfig(image_size=tiny.SIDE, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2)
    with pytest.raises(UserError, match="plain ViT"):
        load(saved(transformers.SwinModel(config), tmp_path / "swin"), layers=[1])


def test_the_catalogues_entry_sees_the_whole_image_and_older_entries_keep_their_recipes():
    new, old = (tiny.spec_of(catalogue()[name]) for name in ("dinov2-regions", "dinov2-small"))
    assert field_of_view(new.preprocessing, 700, 531) == (0, 0, 700, 531)
    assert "regions" not in old.model_dump()
