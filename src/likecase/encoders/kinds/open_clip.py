"""Models in open_clip's hub layout, such as BiomedCLIP.

The model is built here from its config, since open_clip's factory fetches a text tower's files from the hub itself.
"""

from pathlib import Path
from typing import Any

from open_clip import CLIP, CustomTextCLIP
from open_clip.constants import OPENAI_DATASET_MEAN, OPENAI_DATASET_STD
from open_clip.tokenizer import HFTokenizer, SimpleTokenizer
from torch import Tensor
from transformers import AutoConfig

from likecase.config.encoders import OpenClipEncoder, Preprocessing
from likecase.core.errors import UserError
from likecase.core.files import read_json
from likecase.encoders.base import Encoder, as_tokens
from likecase.encoders.checkpoint import locate_checkpoint
from likecase.encoders.text import load_tokenizer
from likecase.models.strict_loading import load_part, load_state, read_state, unreadable
from likecase.models.weights import locate


class OpenClip(Encoder):
    def __init__(self, model: Any, tokenizer: Any, preprocessing: Preprocessing, spec: OpenClipEncoder) -> None:
        super().__init__(preprocessing, spec.precision)
        self.point_to(vision=model.visual, text=model.text if isinstance(model, CustomTextCLIP) else model.transformer)
        self.model = model
        self.tokenizer = tokenizer
        self.temperature = model.logit_scale.neg().exp().item()

    def image_tokens(self, pixels: Tensor) -> Tensor:
        found = self.model.visual.forward_intermediates(
            pixels, indices=1, normalize_intermediates=True, intermediates_only=True
        )
        return as_tokens(found["image_intermediates"][-1])

    def image_features(self, pixels: Tensor) -> Tensor:
        return self.model.encode_image(pixels)

    def text_features(self, texts: list[str]) -> Tensor:
        return self.model.encode_text(self.tokenizer(texts).to(self.device))


def load(spec: OpenClipEncoder) -> Encoder:
    path = locate_checkpoint(spec.weights)
    config_file = path.with_name("open_clip_config.json")
    text_folder = locate(spec.text) if spec.text else path.parent
    try:
        config = read_json(config_file)
        model = _build(config["model_cfg"], text_folder)
        tokenizer = _tokenizer(config["model_cfg"]["text_cfg"], text_folder)
        preprocessing = _preprocessing(config.get("preprocess_cfg", {}), model.visual.image_size)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise unreadable(str(config_file), error) from error
    load_state(model, read_state(path), str(path), unused=[r".*\.embeddings\.position_ids$"])
    return OpenClip(model, tokenizer, preprocessing, spec)


def _build(config: dict[str, Any], text_folder: Path) -> Any:
    text = config["text_cfg"]
    if name := text.get("hf_model_name"):
        if not (text_folder / "config.json").exists():
            raise UserError(f"This open_clip model's text tower is {name}. Set the encoder's `text` to that model.")
        # Refuses a config that needs remote code, which open_clip would offer to run.
        load_part(AutoConfig, text_folder)
        text = text | {"hf_model_name": str(text_folder), "hf_model_pretrained": False}
    arguments = config | {"text_cfg": text, "vision_cfg": config["vision_cfg"] | {"timm_model_pretrained": False}}
    return (CustomTextCLIP if arguments.pop("custom_text", False) or name else CLIP)(**arguments)


def _tokenizer(text: dict[str, Any], folder: Path) -> Any:
    arguments = text.get("tokenizer_kwargs", {}) | {"context_length": text.get("context_length", 77)}
    if not text.get("hf_tokenizer_name"):
        return SimpleTokenizer(**arguments)
    checked = load_tokenizer(folder)
    arguments |= {"tokenizer_mode": text.get("tokenizer_mode"), "trust_remote_code": False}
    tokenizer = HFTokenizer(str(folder), **arguments)
    tokenizer.tokenizer = checked
    return tokenizer


def _preprocessing(config: dict[str, Any], size: int | tuple[int, int]) -> Preprocessing:
    height, width = (size, size) if isinstance(size, int) else size
    mode = config.get("resize_mode", "shortest")
    if height != width or mode not in ("shortest", "squash"):
        raise ValueError(f"only square inputs that are cropped or squashed are supported, not {size} with {mode}.")
    return Preprocessing(
        resize=height,
        stretch=mode == "squash",
        interpolation="bilinear" if config.get("interpolation") == "bilinear" else "bicubic",
        mean=config.get("mean") or OPENAI_DATASET_MEAN,
        std=config.get("std") or OPENAI_DATASET_STD,
    )
