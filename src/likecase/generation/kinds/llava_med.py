"""LLaVA-Med v1.5 from Microsoft's checkpoint: a Mistral whose files also hold a CLIP tower and a projector."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from PIL import ImageOps
from torch import Tensor, nn
from transformers import CLIPVisionConfig, CLIPVisionModel, LlamaTokenizer, MistralConfig, MistralForCausalLM
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from likecase.config.encoders import Preprocessing
from likecase.config.generators import LlavaMedGenerator
from likecase.core.errors import UserError
from likecase.core.files import read_json
from likecase.encoders.preprocess import to_pixels
from likecase.generation.chat import Template
from likecase.generation.generator import Generator, Vision
from likecase.models.devices import dtype_on
from likecase.models.onednn import use_onednn
from likecase.models.strict_loading import load_part, load_pretrained, load_state, named_format, read_state, unreadable
from likecase.models.weights import checkpoints_in, locate
from likecase.readers.images.load import load_image

TOWER, PROJECTOR = "model.vision_tower.vision_tower.", "model.mm_projector."
EXPECTED = {"model_type": "llava_mistral", "mm_projector_type": "mlp2x_gelu", "mm_vision_select_feature": "patch"}
CLIP_TEXT_SIDE = ["text_model", "text_projection", "visual_projection", "logit_scale"]


def load(spec: LlavaMedGenerator, device: torch.device) -> Generator:
    folder, dtype = locate(spec.weights), dtype_on(device, spec.precision)
    settings = _read_config(folder)
    files = [file for file in checkpoints_in(folder, spec.weights)[0] if file.parent == folder]
    state = {name: value for file in files for name, value in read_state(file).items()}
    tower_state, projector_state = _take(state, TOWER), _take(state, PROJECTOR)

    config = MistralConfig(**{key: value for key, value in settings.items() if key != "model_type"})
    model = _from_state(MistralForCausalLM, folder, config=config, state_dict=state, dtype=dtype).to(device)
    if spec.stock_tower:
        stock = locate(spec.stock_tower)
        clip = load_pretrained(
            CLIPVisionModel, stock, unused=CLIP_TEXT_SIDE, dtype=dtype, **named_format(stock, spec.stock_tower)
        )
    else:
        shape = load_part(CLIPVisionConfig, locate(spec.clip))
        clip = _from_state(CLIPVisionModel, folder, config=shape, state_dict=tower_state, dtype=dtype)
    use_onednn(clip.requires_grad_(False).to(device))
    width, size = config.hidden_size, clip.config.image_size
    projector = nn.Sequential(nn.Linear(clip.config.hidden_size, width), nn.GELU(), nn.Linear(width, width))
    load_state(projector, projector_state, f"{folder} ({PROJECTOR}*)")
    preprocessing = Preprocessing(
        resize=size, interpolation="bicubic", crop_offset="floor", mean=OPENAI_CLIP_MEAN, std=OPENAI_CLIP_STD
    )

    def read(path: str) -> Tensor:
        image = load_image(Path(path), at_least=2 * size).convert("RGB")
        if spec.fit == "pad":
            across, down = (max(image.size) - side for side in image.size)
            border = (across // 2, down // 2, across - across // 2, down - down // 2)
            image = ImageOps.expand(image, border, tuple(int(255 * value) for value in OPENAI_CLIP_MEAN))
        return to_pixels(preprocessing, image)

    def tower(pixels: Tensor) -> Tensor:
        states: list[Tensor] = clip(pixels.to(dtype), output_hidden_states=True).hidden_states
        return states[settings.get("mm_vision_select_layer", -2)][:, 1:]

    tokenizer = load_part(LlamaTokenizer, folder)
    # The original's `mistral_instruct` conversation.
    text = Template("[INST] ", "", " [/INST]", " ", " </s>", start=(tokenizer.bos_token_id,))
    tokens = (size // clip.config.patch_size) ** 2
    return Generator(model, tokenizer, Vision(read, tower, projector, tokens, replace(text, lead="\n")), text)


def _read_config(folder: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = read_json(folder / "config.json")
    except (OSError, ValueError) as error:
        raise unreadable(str(folder), error) from error
    for key, value in EXPECTED.items():
        if settings.get(key, value) != value:
            raise UserError(
                f"{folder} is not laid out as LLaVA-Med v1.5: its {key} is {settings[key]}, not {value}. "
                "For a copy converted to transformers' LLaVA, set `kind: image-text`."
            )
    return settings


def _take(state: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): state.pop(name) for name in list(state) if name.startswith(prefix)}


def _from_state(cls: Any, folder: Path, **arguments: Any) -> Any:
    try:
        return load_pretrained(cls, None, **arguments)
    except UserError as error:
        raise UserError(f"In {folder}: {error}") from error
