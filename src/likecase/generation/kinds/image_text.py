"""Transformers' image-text models. Those that see an image as one tile are taken apart into tower and projector."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

from likecase.config.generators import ImageTextGenerator
from likecase.core.errors import UserError
from likecase.generation.chat import PROMPT, Template, around_image, read_template
from likecase.generation.generator import Generator, Vision, pool_grid
from likecase.generation.tiled import TiledGenerator
from likecase.models.devices import dtype_on
from likecase.models.families import ZERO_SHOT_ONLY, wrong_family
from likecase.models.strict_loading import load_part, load_pretrained, named_format
from likecase.models.weights import locate
from likecase.readers.images.load import load_image


@dataclass(frozen=True)
class Parts:
    tower: Callable[[Tensor], Tensor]
    projector: nn.Module
    tokens: int
    before: str = ""
    after: str = ""
    """With `before`, what the processor writes around the image's tokens."""
    options: dict[str, bool] = field(default_factory=dict)
    """For the image processor."""
    bidirectional: bool = False


def _idefics3(model: Any, processor: Any) -> Parts:
    fence = "<fake_token_around_image>"
    return Parts(
        lambda pixels: model.vision_model(pixel_values=pixels).last_hidden_state,
        model.connector,
        model.image_seq_len,
        before=f"{fence}<global-img>",
        after=fence,
        options={"do_image_splitting": False},
    )


def _gemma3(model: Any, processor: Any) -> Parts:
    # The projector begins by averaging 4,096 patches into 256. Done on the frozen side, that shrinks the cache 16-fold.
    projector = model.multi_modal_projector
    side = projector.patches_per_image = projector.tokens_per_side
    projector.avg_pool = nn.Identity()
    return Parts(
        lambda pixels: pool_grid(model.vision_tower(pixel_values=pixels).last_hidden_state, side),
        projector,
        side**2,
        before=f"\n\n{processor.tokenizer.boi_token}",
        after=f"{processor.tokenizer.eoi_token}\n\n",
        options={"do_pan_and_scan": False},
        bidirectional=True,
    )


def _llava(model: Any, processor: Any) -> Parts:
    config = model.config
    layers = config.vision_feature_layer
    skipped = int(config.vision_feature_select_strategy == "default")

    def tower(pixels: Tensor) -> Tensor:
        states = model.vision_tower(pixels, output_hidden_states=True).hidden_states
        return torch.cat(
            [states[layer][:, skipped:] for layer in ([layers] if isinstance(layers, int) else layers)], -1
        )

    size = config.vision_config.image_size
    with torch.no_grad():
        tokens = tower(torch.zeros(1, 3, size, size, dtype=model.dtype, device=model.device)).shape[1]
    return Parts(tower, model.multi_modal_projector, tokens)


FAMILIES = {"idefics3": _idefics3, "smolvlm": _idefics3, "gemma3": _gemma3, "llava": _llava}


def load(spec: ImageTextGenerator, device: torch.device) -> Generator:
    folder = locate(spec.weights)
    config = load_part(AutoConfig, folder)
    if problem := wrong_family(spec.kind, {"model_type": config.model_type}):
        raise UserError(f"Cannot use the model {spec.weights.source}: {problem}")
    processor = load_part(AutoProcessor, folder)
    tokenizer, dtype = processor.tokenizer, dtype_on(device, spec.precision)
    model = load_pretrained(AutoModelForImageTextToText, folder, dtype=dtype, **named_format(folder, spec.weights)).to(
        device
    )
    text = {"type": "text", "text": PROMPT}
    plain, template = _template(processor, [text]), _template(processor, [{"type": "image"}, text])
    template = replace(template, placeholder=tokenizer.convert_ids_to_tokens(config.image_token_id))
    if config.model_type in ZERO_SHOT_ONLY:
        template = around_image(template, str(processor.image_token))
        return TiledGenerator(model, processor, plain, template, spec.max_image_tokens)
    parts = FAMILIES[config.model_type](model.model, processor)

    def read(path: str) -> Tensor:
        image = load_image(Path(path), at_least=2 * config.vision_config.image_size).convert("RGB")
        pixels: Tensor = processor.image_processor(image, return_tensors="pt", **parts.options)["pixel_values"]
        return pixels.reshape(pixels.shape[-3:])

    template = around_image(template, str(processor.image_token), parts.before, parts.after)
    vision = Vision(
        read, lambda pixels: parts.tower(pixels.to(dtype)), parts.projector, parts.tokens, template, parts.bidirectional
    )
    return Generator(model, tokenizer, vision, plain)


def _template(processor: Any, content: list[dict[str, str]]) -> Template:
    tokenizer = processor.tokenizer
    if not processor.chat_template:
        raise UserError(f"{tokenizer.name_or_path} has no chat template. Use the model's instruction-tuned version.")
    template = read_template(tokenizer, content, processor.apply_chat_template)
    if tokenizer.bos_token and template.lead.startswith(tokenizer.bos_token):
        return template
    return replace(template, start=tuple(tokenizer("")["input_ids"]))
