import sys

import pytest
from torch.testing import assert_close

from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from tests.support.encoder_references import noise, tiny_conch, vit_tokens
from tests.support.tiny_encoders import kimianet_model, spec_of, tiny_kimianet, vit_state


def test_kimianet_pools_without_a_relu(tmp_path):
    found = load_encoder(spec_of(tiny_kimianet(tmp_path)), device="cpu").embed_pixels(noise(2, 64))
    assert_close(found, kimianet_model().module.model(noise(2, 64)).flatten(1))
    assert found.min() < 0


def test_conch_is_neither_projected_nor_normalised(tmp_path, monkeypatch):
    encoder = load_encoder(spec_of(tiny_conch(tmp_path, monkeypatch)), device="cpu")
    assert_close(encoder.embed_pixels(noise()), vit_tokens(vit_state(), noise())[:, 0])


def test_conch_says_how_to_get_its_package(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "conch", None)
    with pytest.raises(UserError, match="pip install"):
        load_encoder(spec_of({"kind": "conch", "weights": str(tmp_path)}))
