import pytest
import torch
from torch.testing import assert_close

from likecase.core.errors import UserError
from likecase.encoders.kinds.timm import build
from likecase.encoders.load import load_encoder
from tests.support.encoder_references import catalogue, noise, vit_tokens
from tests.support.tiny_encoders import WIDTH, prefixed, spec_of, tiny_timm, vit_state

# Each model's layout at width 24 on a 2 x 2 grid, and the first token of the mean that joins its class token.
LAYOUTS = {
    "uni": ({"patch": 16, "positions": 5, "scaled": True}, None),
    "uni2-h": ({"patch": 14, "positions": 4, "inner": 128, "gated": True, "scaled": True, "registers": 8}, None),
    "virchow": ({"patch": 14, "positions": 5, "inner": 128, "gated": True, "scaled": True}, 1),
    "virchow2": ({"patch": 14, "positions": 9, "inner": 128, "gated": True, "scaled": True, "registers": 4}, 5),
    "pathdino": ({"patch": 16, "positions": 5}, None),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_catalogue_entries_compute_their_models(tmp_path, name):
    layout, first_patch = LAYOUTS[name]
    state, side, entry = vit_state(**layout), 2 * layout["patch"], catalogue()[name]
    torch.save(prefixed("backbone." if name == "pathdino" else "", state), tmp_path / "pytorch_model.bin")
    smaller = entry["arguments"] | {"img_size": side, "embed_dim": WIDTH, "depth": 2, "num_heads": 2}
    encoder = load_encoder(spec_of(entry | {"weights": str(tmp_path), "arguments": smaller}), device="cpu")
    tokens = vit_tokens(state, noise(side=side))
    expected = torch.cat([tokens[:, 0], tokens[:, first_patch:].mean(1)], 1) if first_patch else tokens[:, 0]
    assert_close(encoder.tokens(noise(side=side)), tokens)
    assert_close(encoder.embed_pixels(noise(side=side)), expected)


@pytest.mark.parametrize(
    ("name", "width", "millions"),
    [("uni", 1024, 303), ("uni2-h", 1536, 681), ("virchow", 1280, 631), ("virchow2", 1280, 631), ("pathdino", 384, 9)],
)
def test_catalogue_entries_have_their_models_size(name, width, millions):
    with torch.device("meta"):
        model = build(spec_of(catalogue()[name]))
    assert (model.num_features, sum(value.numel() for value in model.parameters()) // 10**6) == (width, millions)


def test_a_classifiers_head_is_left_out(tmp_path):
    entry = tiny_timm(tmp_path) | {"pooling": "pooler"}
    torch.save(vit_state() | {"head.weight": torch.ones(9, WIDTH)}, tmp_path / "pytorch_model.bin")
    assert_close(
        load_encoder(spec_of(entry), device="cpu").embed_pixels(noise()), vit_tokens(vit_state(), noise())[:, 0]
    )


@pytest.mark.parametrize(
    ("change", "message"), [({"architecture": "vit_smol"}, "vit_smol"), ({"arguments": {"deepth": 2}}, "deepth")]
)
def test_a_mistyped_entry_is_named(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        load_encoder(spec_of(tiny_timm(tmp_path) | change))
