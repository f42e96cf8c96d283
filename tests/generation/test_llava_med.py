"""The loader against LLaVA-Med's arithmetic written out on the checkpoint's own keys, without transformers."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import torch
import transformers as tf
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional as F

from likecase.config.base import Weights
from likecase.config.generators import Decoding
from likecase.config.load import built_in_strategy
from likecase.generation.load import load_generator
from tests.support.clinical_env import clinical_python  # noqa: F401
from tests.support.generator_zoo import cases, drafts_of, spec_of

TOWER = "model.vision_tower.vision_tower.vision_model"
DECODING = Decoding(max_new_tokens=8)


class Original:
    def __init__(self):
        self.folder = Path(spec_of("llava-med").weights.source)
        self.w = {k: v.float() for file in self.folder.glob("*.safetensors") for k, v in load_file(file).items()}
        self.pieces = sentencepiece.SentencePieceProcessor(str(self.folder / "tokenizer.model"))

    def linear(self, x, name):
        return F.linear(x, self.w[f"{name}.weight"], self.w.get(f"{name}.bias"))

    def norm(self, x, name):
        if f"{name}.bias" in self.w:
            return F.layer_norm(x, x.shape[-1:], self.w[f"{name}.weight"], self.w[f"{name}.bias"])
        return F.rms_norm(x, x.shape[-1:], self.w[f"{name}.weight"], 1e-5)

    def heads(self, x, block):
        return [self.linear(x, f"{block}.self_attn.{n}_proj").unflatten(1, (-1, 8)).transpose(0, 1) for n in "qkv"]

    def pixels(self, path, fit):
        image = Image.open(path)
        if fit == "pad":
            square = Image.new("RGB", (48, 48), (122, 116, 104))
            square.paste(image, (0, 8))
            image = square.resize((32, 32), Image.Resampling.BICUBIC)
        else:
            image = image.crop((8, 0, 40, 32))
        values = (np.array(image) / 255 - [0.48145466, 0.4578275, 0.40821073]) / [0.26862954, 0.26130258, 0.27577711]
        return torch.tensor(values).float().permute(2, 0, 1)

    def image(self, pixels):
        patches = F.conv2d(pixels, self.w[f"{TOWER}.embeddings.patch_embedding.weight"], stride=8).flatten(1).T
        x = torch.cat([self.w[f"{TOWER}.embeddings.class_embedding"][None], patches])
        x = self.norm(x + self.w[f"{TOWER}.embeddings.position_embedding.weight"], f"{TOWER}.pre_layrnorm")
        for block in (f"{TOWER}.encoder.layers.0", f"{TOWER}.encoder.layers.1"):
            mixed = F.scaled_dot_product_attention(*self.heads(self.norm(x, f"{block}.layer_norm1"), block))
            x = x + self.linear(mixed.transpose(0, 1).flatten(1), f"{block}.self_attn.out_proj")
            inner = self.linear(self.norm(x, f"{block}.layer_norm2"), f"{block}.mlp.fc1")
            x = x + self.linear(inner * torch.sigmoid(1.702 * inner), f"{block}.mlp.fc2")
        return self.linear(F.gelu(self.linear(x[1:], "model.mm_projector.0")), "model.mm_projector.2")

    def logits(self, x):
        angles = (torch.arange(len(x))[:, None] * 1e6 ** (-torch.arange(4) / 4)).repeat(1, 2)
        for block in ("model.layers.0", "model.layers.1"):
            q, k, v = self.heads(self.norm(x, f"{block}.input_layernorm"), block)
            q, k = (t * angles.cos() + torch.cat([-t[..., 4:], t[..., :4]], -1) * angles.sin() for t in (q, k))
            mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
            x = x + self.linear(mixed.transpose(0, 1).flatten(1), f"{block}.self_attn.o_proj")
            h = self.norm(x, f"{block}.post_attention_layernorm")
            gated = F.silu(self.linear(h, f"{block}.mlp.gate_proj")) * self.linear(h, f"{block}.mlp.up_proj")
            x = x + self.linear(gated, f"{block}.mlp.down_proj")
        return self.linear(self.norm(x, "model.norm"), "lm_head")

    def around_image(self, prompt):
        return [1, *self.pieces.encode("[INST] ")], self.pieces.encode(f"\n{prompt} [/INST]")

    def embed(self, pixels, prompt, new=()):
        (before, after), table = self.around_image(prompt), self.w["model.embed_tokens.weight"]
        return torch.cat([table[before], self.image(pixels), table[[*after, *new]]])


@pytest.mark.parametrize("fit", ["crop", "pad"])
def test_logits_and_drafts_equal_the_originals(fit):
    original, generator = Original(), load_generator(spec_of("llava-med").model_copy(update={"fit": fit}), device="cpu")
    for case, draft in zip(cases(3), drafts_of(generator, cases(3), "cemrag", DECODING), strict=True):
        pixels, new = original.pixels(case.image, fit), []
        ids = torch.tensor(generator.prompt(case, built_in_strategy("cemrag"), DECODING).ids).long()[None]
        ours = generator(ids, generator.vision.tower(generator.vision.read(case.image)[None]))[0]
        torch.testing.assert_close(ours, original.logits(original.embed(pixels, draft.prompt)), atol=2e-3, rtol=1e-3)
        while len(new) < 8 and 2 not in new:
            new.append(int(original.logits(original.embed(pixels, draft.prompt, new))[-1].argmax()))
        assert draft.text == generator.image_chat.decode(new)


def test_a_training_target_follows_the_original_template():
    pieces, chat = Original().pieces, load_generator(spec_of("llava-med")).chat(built_in_strategy("rag"))
    ids = chat.encode_prompt("Go") + chat.encode_report("The lungs are clear.")
    expected = [*pieces.encode("\nGo [/INST] The lungs are clear. "), 2]
    assert ids[-len(expected) - 1 :] == [-1, *expected]


def test_a_stock_tower_replaces_the_checkpoints_own(tmp_path):
    spec = spec_of("llava-med")
    text = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1, "intermediate_size": 8}
    clip = tf.CLIPModel(tf.CLIPConfig.from_pretrained(spec.clip.source, text_config=tf.CLIPTextConfig(**text))).eval()
    clip.save_pretrained(tmp_path)
    vision = load_generator(spec.model_copy(update={"stock_tower": Weights(source=str(tmp_path))}), device="cpu").vision
    pixels = vision.read(cases(3)[0].image)[None]
    expected = clip.vision_model(pixels, output_hidden_states=True).hidden_states[-2][:, 1:]
    torch.testing.assert_close(vision.tower(pixels), expected)


OLD_STACK = """
import json, sys, torch, transformers as tf
from pathlib import Path
from safetensors.torch import load_file

folder, (before, after, pixels) = Path(sys.argv[1]), json.load(sys.stdin)
model = tf.MistralForCausalLM(tf.MistralConfig.from_json_file(folder / "config.json"))
model.model.vision_tower = torch.nn.Module()
model.model.vision_tower.vision_tower = tower = tf.CLIPVisionModel(tf.CLIPVisionConfig.from_pretrained(folder / "clip"))
model.model.mm_projector = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.GELU(), torch.nn.Linear(32, 32))
model.eval().load_state_dict({k: v for file in folder.glob("*.safetensors") for k, v in load_file(file).items()})
image = model.model.mm_projector(tower(torch.tensor([pixels]), output_hidden_states=True).hidden_states[-2][:, 1:])
embed = model.model.embed_tokens
inputs = torch.cat([embed(torch.tensor([before])), image, embed(torch.tensor([after]))], dim=1)
print(json.dumps([tf.__version__, model(inputs_embeds=inputs).logits.tolist()]))
"""


@pytest.mark.slow
def test_transformers_4_reads_the_same_keys_and_gives_the_same_logits(clinical_python):  # noqa: F811
    original, generator, case = Original(), load_generator(spec_of("llava-med"), device="cpu"), cases(3)[0]
    prompt = generator.prompt(case, built_in_strategy("rag"), DECODING)
    given = json.dumps([*original.around_image(prompt.text), original.pixels(case.image, "crop").tolist()])
    command = [clinical_python, "-c", OLD_STACK, original.folder]
    version, logits = json.loads(subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE).stdout)
    features = generator.vision.tower(generator.vision.read(case.image)[None])
    ours = generator(torch.tensor(prompt.ids).long()[None], features)
    assert version.startswith("4.")
    torch.testing.assert_close(ours, torch.tensor(logits), atol=2e-3, rtol=1e-3)
