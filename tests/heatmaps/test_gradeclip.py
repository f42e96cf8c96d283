import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.nn.functional import cosine_similarity

from likecase.config.encoders import Preprocessing
from likecase.encoders.base import Encoder
from likecase.encoders.load import load_encoder
from likecase.heatmaps.explain import explain_cases, explain_image
from likecase.heatmaps.gradeclip import UnsuitableTower, grad_eclip
from likecase.heatmaps.store import read_heatmaps, write_heatmaps
from tests.support import tiny_encoders as tiny

TEXTS = ["left effusion", "heart size"]


def loaded(builder, folder):
    return load_encoder(tiny.spec_of(builder(folder)), device="cpu")


def spread(values):
    return ((values - values.min()) / (values.max() - values.min())).nan_to_num()


def published(score, output, query, keys, values):
    """The equation, patch by patch. `output` is before the projection, and its first row is read out."""
    channels = torch.autograd.grad(score, output, retain_graph=True)[0][0, 0]
    spatial = spread(torch.stack([cosine_similarity(query, key, dim=0) for key in keys]))
    return spread(torch.stack([(u * (channels * v).sum()).relu() for u, v in zip(spatial, values, strict=True)]))


@pytest.mark.parametrize(
    ("builder", "path", "projection", "prefix", "side"),
    [
        (tiny.tiny_clip, "encoder.layers.1.self_attn", "out_proj", 1, 4),
        (tiny.tiny_cxr_clip, "encoder.layers.1.blocks.1.attention", "o_proj", 0, 4),
        (tiny.tiny_biomedclip, "trunk.blocks.5.attn", "proj", 1, 10),
    ],
)
def test_maps_follow_the_published_equation(tmp_path, builder, path, projection, prefix, side):
    encoder = loaded(builder, tmp_path)
    pixels, texts = encoder.preprocess(tiny.picture()), encoder.embed_texts(TEXTS)
    texts = torch.cat([texts, -texts])
    with torch.no_grad():
        maps = grad_eclip(encoder, pixels, texts)
    assert maps.any()
    layer, seen = encoder.vision.get_submodule(path), {}
    for name, part in layer.named_children():
        part.register_forward_hook(lambda _, given, result, name=name: seen.update({name: (given, result)}))
    image = encoder.embed_pixels(pixels[None].requires_grad_())
    q, k, v = seen["qkv"][1][0].chunk(3, -1) if "qkv" in seen else (seen[f"{x}_proj"][1][0] for x in "qkv")
    for ours, score in zip(maps, cosine_similarity(image, texts), strict=True):
        expected = published(score, seen[projection][0][0], q[0], k[prefix:], v[prefix:])
        torch.testing.assert_close(ours, expected.view(side, side), atol=1e-4, rtol=0)


@pytest.mark.parametrize("builder", [tiny.tiny_siglip, tiny.tiny_dinov2])
def test_other_towers_give_a_map_of_their_patches(tmp_path, builder):
    encoder = loaded(builder, tmp_path)
    pixels = encoder.preprocess(tiny.picture())
    texts = torch.eye(tiny.WIDTH)[:4]
    maps = grad_eclip(encoder, pixels, texts)
    assert (maps.shape, maps.min(), maps.max()) == ((4, 4, 4), 0, 1)
    assert grad_eclip(encoder, pixels, texts[:0]).shape == (0, 4, 4)
    assert not grad_eclip(encoder, pixels, 0 * texts).any()
    assert not encoder.embed_pixels(pixels[None]).requires_grad


class SeesBrightness(Encoder):
    """Each patch's key and value is its brightness, and the one concept is brightness too."""

    def __init__(self):
        super().__init__(Preprocessing(resize=80, crop=64, mean=(0, 0, 0), std=(1, 1, 1)), "float32")
        self.vision = torch.nn.MultiheadAttention(2, 1, bias=False, batch_first=True).requires_grad_(False)
        self.vision.in_proj_weight.copy_(torch.eye(2).repeat(3, 1))
        self.vision.out_proj.weight.copy_(torch.eye(2))

    def image_features(self, pixels):
        brightness = torch.nn.functional.avg_pool2d(pixels[:, 0], 8).flatten(1)
        patches = torch.stack([brightness, torch.ones_like(brightness)], dim=-1)
        return self.vision(torch.tensor([[[1.0, 0]]]), patches, patches)[0][:, 0]

    def text_features(self, texts):
        return torch.tensor([[1.0, 0]] * len(texts))


@pytest.mark.parametrize(("size", "spot"), [((600, 200), (350, 50)), ((200, 500), (50, 300))])
def test_a_map_lies_over_its_cause_on_the_uncropped_image(tmp_path, size, spot):
    image = Image.new("L", size)
    image.paste(255, (spot[0] - 10, spot[1] - 10, spot[0] + 10, spot[1] + 10))
    image.save(tmp_path / "film.png")
    (heatmap,) = explain_image(SeesBrightness(), tmp_path / "film.png", ["bright"])
    heat = heatmap.on_image(*size)
    centre = [np.average(axis + 0.5, weights=heat) for axis in np.indices(heat.shape)[::-1]]
    assert centre == pytest.approx(spot, abs=2)


def test_a_convolutional_tower_gives_a_reason_and_fails_nothing(tmp_path):
    encoder = SeesBrightness()
    tiny.picture().save(tmp_path / "film.png")
    cases = pd.DataFrame({"case_id": ["a", "b"], "image": tmp_path / "film.png"})
    write_heatmaps(tmp_path, explain_cases(encoder, cases, [["bright"], []], "mine"))
    assert [len(maps) for maps in read_heatmaps(tmp_path).cases.values()] == [1, 0]
    encoder.vision = torch.nn.Conv2d(3, 2, 1)
    maps = explain_cases(encoder, cases, [["bright"], []], "mine")
    assert not maps.cases
    assert "heatmaps.encoder" in maps.skipped


def test_a_last_layer_of_several_windows_is_refused(tmp_path):
    encoder = loaded(tiny.tiny_cxr_clip, tmp_path)
    with pytest.raises(UnsuitableTower, match="one window"):
        grad_eclip(encoder, torch.zeros(3, 2 * tiny.SIDE, 2 * tiny.SIDE), encoder.embed_texts(TEXTS))
