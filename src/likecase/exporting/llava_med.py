"""LLaVA-Med as transformers' LLaVA, which is the same network under other names."""

import copy
from typing import Any

import torch
import transformers as tf

from likecase.config.generators import LlavaMedGenerator
from likecase.core.files import read_json
from likecase.generation.generator import Generator
from likecase.generation.kinds.llava_med import CLIP_TEXT_SIDE, TOWER
from likecase.models.strict_loading import load_part, load_pretrained, named_format, read_state
from likecase.models.weights import checkpoints_in, locate

IMAGE_TOKEN = "<image>"
# The original tokenises the text on each side of the image by itself, which starts each with a space. With those
# spaces written out, the tokens are the same whether or not a tokenizer adds one after a control token.
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{{ ' ' if message.role == 'assistant' else ' [INST] ' }}"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content if part.type != 'text' %}{{ '<image> \\n' }}{% endfor %}"
    "{% for part in message.content if part.type == 'text' %}{{ part.text }}{% endfor %}{% endif %}"
    "{{ ' ' + eos_token if message.role == 'assistant' else ' [/INST]' }}{% endfor %}"
)


def as_llava(generator: Generator, spec: LlavaMedGenerator) -> tuple[Any, Any]:
    """The model and its processor. They take over the generator's weights, so it cannot draft afterwards."""
    mistral, clip, tokenizer = generator.model, _tower(spec), copy.deepcopy(generator.text_chat.tokenizer)
    tokenizer.add_tokens([IMAGE_TOKEN], special_tokens=True)
    # The template writes the first token itself.
    tokenizer.add_bos_token = False
    if (words := mistral.config.vocab_size) < len(tokenizer):
        mistral.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        # With the mean of the others' rows, the new token's logit is their mean, so it is never the likeliest.
        for layer in (mistral.get_input_embeddings(), mistral.get_output_embeddings()):
            layer.weight.data[words:] = layer.weight.data[:words].mean(0)

    size, patch = clip.config.image_size, clip.config.patch_size
    config = tf.LlavaConfig(
        vision_config=_own_keys(clip.config),
        text_config=_own_keys(mistral.config) | {"use_cache": True},
        image_token_index=tokenizer.convert_tokens_to_ids(IMAGE_TOKEN),
        image_seq_length=(size // patch) ** 2,
        vision_feature_layer=read_json(locate(spec.weights) / "config.json").get("mm_vision_select_layer", -2),
    )
    with torch.device("meta"):
        model = tf.LlavaForConditionalGeneration(config)
    model.model.vision_tower, model.model.language_model, model.lm_head = clip, mistral.model, mistral.lm_head
    projector = model.model.multi_modal_projector
    projector.linear_1, _, projector.linear_2 = generator.projector.children()
    images = tf.LlavaImageProcessor(
        size={"shortest_edge": size}, crop_size={"height": size, "width": size}, do_pad=spec.fit == "pad"
    )
    return model, tf.LlavaProcessor(images, tokenizer, patch, "default", CHAT_TEMPLATE, num_additional_image_tokens=1)


def _tower(spec: LlavaMedGenerator) -> Any:
    """Loads the frozen tower again, since a generator holds it only as a function."""
    if spec.stock_tower:
        stock = locate(spec.stock_tower)
        named = named_format(stock, spec.stock_tower)
        return load_pretrained(tf.CLIPVisionModel, stock, unused=CLIP_TEXT_SIDE, dtype=torch.float32, **named)
    folder = locate(spec.weights)
    states = (read_state(file) for file in checkpoints_in(folder, spec.weights)[0] if file.parent == folder)
    state = {name.removeprefix(TOWER): one[name] for one in states for name in one if name.startswith(TOWER)}
    shape = load_part(tf.CLIPVisionConfig, locate(spec.clip))
    return load_pretrained(tf.CLIPVisionModel, None, config=shape, state_dict=state, dtype=torch.float32)


def _own_keys(config: Any) -> dict[str, Any]:
    """A config without the keys that only Microsoft's code reads, some of which are paths."""
    own = type(config)().to_dict().keys() - {"architectures", "_name_or_path"}
    return {key: value for key, value in config.to_dict().items() if key in own}
