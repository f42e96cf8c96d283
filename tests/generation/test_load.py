import json
import re
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.home import PACKAGE
from likecase.generation.generator import pool_grid
from likecase.generation.load import build_generator, load_generator
from tests.support.generator_zoo import as_spec, spec_of


def copy_of(name, folder):
    spec = spec_of(name)
    shutil.copytree(spec.weights.source, folder, dirs_exist_ok=True)
    return spec.model_copy(update={"weights": Weights(source=str(folder))})


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("phi3", "layers.1.self_attn.qkv_proj.weight"),
        ("qwen3", "layers.0.self_attn.q_norm.weight"),
        ("composed", "layers.1.mlp.up_proj.weight"),
        ("smolvlm", "modality_projection.proj.weight"),
        ("gemma3", "mm_input_projection_weight"),
        ("llava", "linear_1.bias"),
        ("qwen2_5_vl", "merger.ln_q.weight"),
        ("internvl", "linear_1.bias"),
        ("llava-med", "layers.1.mlp.up_proj.weight"),
        ("llava-med", "pre_layrnorm.bias"),
        ("llava-med", "2.weight"),
    ],
)
def test_a_missing_or_renamed_key_fails_by_name(tmp_path, name, key, renamed):
    spec = copy_of(name, tmp_path)
    for file in tmp_path.glob("*.safetensors"):
        state = load_file(file)
        for found in [full for full in state if full.endswith(f".{key}")]:
            tensor = state.pop(found)
            state |= {f"{found}_old": tensor} if renamed else {}
        save_file({full: tensor.clone() for full, tensor in state.items()}, file, {"format": "pt"})
    with pytest.raises(UserError, match=f"missing .*{re.escape(key)}") as caught:
        build_generator(spec, "cpu")
    assert (f"{key}_old" in str(caught.value)) == renamed


@pytest.mark.parametrize("name", ["llama", "smolvlm", "llava-med"])
def test_a_folder_without_its_tokenizer_is_refused(tmp_path, name):
    spec = copy_of(name, tmp_path)
    for file in tmp_path.glob("tokenizer.*"):
        file.unlink()
    with pytest.raises(UserError, match="tokenizer"):
        build_generator(spec, "cpu")


def test_a_composed_generator_is_never_used_with_a_random_projector(tmp_path):
    with pytest.raises(UserError, match="until it is aligned"):
        load_generator(spec_of("composed"))
    with pytest.raises(UserError, match="not a generator's checkpoint"):
        load_generator(spec_of("composed"), tmp_path)


@pytest.mark.parametrize(
    ("name", "kind", "advice"), [("llama", "image-text", "kind: chat"), ("llava", "llava-med", "kind: image-text")]
)
def test_the_wrong_kind_says_which_is_right(name, kind, advice):
    with pytest.raises(UserError, match=advice):
        load_generator(as_spec({"kind": kind, "weights": spec_of(name).weights.source}))


def test_a_model_with_recurrent_layers_is_refused(tmp_path):
    import transformers as tf

    spec = copy_of("llama", tmp_path)
    words = json.loads(Path(tmp_path, "config.json").read_text())["vocab_size"]
    config = tf.MambaConfig(vocab_size=words, hidden_size=8, num_hidden_layers=1)
    tf.MambaForCausalLM(config).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="mamba model cannot be a generator"):
        load_generator(spec)


def test_pooling_averages_squares_and_keeps_the_class_token():
    tokens = torch.arange(17.0).view(1, 17, 1)
    assert pool_grid(tokens, 2).flatten().tolist() == [0, 3.5, 5.5, 11.5, 13.5]
    assert torch.equal(pool_grid(tokens, 9), tokens)


def test_the_catalogue_is_valid():
    catalogue = {
        name: yaml.safe_load((PACKAGE / "config/catalogue" / f"{name}.yaml").read_text())
        for name in ("generators", "encoders")
    }
    for entry in catalogue["generators"].values():
        tower = {"tower": catalogue["encoders"][entry["tower"]]} if "tower" in entry else {}
        assert as_spec(entry | tower).sees_images == (entry["kind"] != "chat")
