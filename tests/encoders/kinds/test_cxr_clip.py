import json
import subprocess
from pathlib import Path

import pytest
import torch
from torch.nn.functional import linear
from torch.testing import assert_close
from transformers import BertConfig, BertModel, BertTokenizer, SwinConfig, SwinModel

from likecase.core.errors import UserError
from likecase.encoders.load import load_encoder
from tests.support import tiny_encoders as tiny
from tests.support.clinical_env import clinical_python  # noqa: F401
from tests.support.encoder_references import noise


def project(state, side, features):
    return linear(features, state[f"{side}_projection.projection.weight"], state[f"{side}_projection.projection.bias"])


def test_images_are_read_at_the_first_cell_and_texts_at_the_last_token(tmp_path):
    encoder, state = load_encoder(tiny.spec_of(tiny.tiny_cxr_clip(tmp_path)), device="cpu"), tiny.cxr_clip_state()
    # from_pretrained renames old keys by transformers' own table.
    swin = SwinModel.from_pretrained(None, config=SwinConfig(**tiny.SWIN), state_dict=tiny.old_swin_state())
    cells = swin(noise()).last_hidden_state
    assert_close(encoder.tokens(noise()), cells)
    assert_close(encoder.embed_pixels(noise()), project(state, "image", cells[:, 0]))

    config, tokenizer = BertConfig.from_pretrained(tmp_path / "text"), BertTokenizer.from_pretrained(tmp_path / "text")
    bert = BertModel.from_pretrained(None, config=config, state_dict=tiny.old_bert_state(pooler=True))
    last = torch.cat([bert(**tokenizer(text, return_tensors="pt")).last_hidden_state[:, -1] for text in tiny.TEXTS])
    assert_close(encoder.embed_texts(tiny.TEXTS), project(state, "text", last))
    assert encoder.temperature == pytest.approx(0.07)


def test_resnet_checkpoints(tmp_path):
    from torchvision.models import resnet50

    torch.manual_seed(0)
    resnet = resnet50().eval()
    resnet.fc = torch.nn.Identity()
    state = {key: value for key, value in tiny.cxr_clip_state().items() if not key.startswith("image_encoder.")}
    state |= tiny.prefixed("image_encoder.resnet.", resnet.state_dict())
    state |= tiny.random_state(tiny.layer("image_projection.projection", 16, 2048))
    encoder = load_encoder(tiny.spec_of(tiny.tiny_cxr_clip(tmp_path, state) | {"tower": "resnet50"}), device="cpu")
    assert_close(
        encoder.embed_pixels(noise(1, 64)), project(state, "image", resnet(noise(1, 64))), rtol=1e-4, atol=1e-3
    )


def test_a_text_folder_without_its_vocabulary_is_refused(tmp_path):
    entry = tiny.tiny_cxr_clip(tmp_path)
    (tmp_path / "text" / "vocab.txt").unlink()
    with pytest.raises(UserError, match="vocabulary"):
        load_encoder(tiny.spec_of(entry))


def test_a_mistyped_swin_setting_is_named(tmp_path):
    with pytest.raises(UserError, match="windows"):
        load_encoder(tiny.spec_of(tiny.tiny_cxr_clip(tmp_path) | {"swin": {"windows": 4}}))


@pytest.mark.slow
def test_a_checkpoint_from_transformers_4_gives_the_same_outputs(tmp_path, clinical_python):  # noqa: F811
    text = tiny.bert_text_files(tmp_path / "text")
    script = Path(tiny.__file__).with_name("write_old_cxr_clip.py")
    subprocess.run([clinical_python, script, tmp_path, json.dumps(tiny.TEXTS)], check=True)
    expected = torch.load(tmp_path / "expected.pt")
    entry = {"kind": "cxr-clip", "weights": str(tmp_path / "swint_m.tar"), "text": text}
    encoder = load_encoder(tiny.spec_of(entry), device="cpu")
    assert_close(encoder.embed_pixels(expected["pixels"]), expected["images"], atol=1e-4, rtol=0)
    assert_close(encoder.embed_texts(tiny.TEXTS), expected["texts"], atol=1e-4, rtol=0)
