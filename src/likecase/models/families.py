"""Which architectures each kind of model takes. Libraries' lists are read as text, since importing them loads torch."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
# Their processors give each image its own number of tokens, so they cannot be taken apart for training.
ZERO_SHOT_ONLY = ("qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "internvl", "llava_next")
IMAGE_TEXT = ("idefics3", "smolvlm", "gemma3", "llava", *ZERO_SHOT_ONLY)
CLIPS = ("clip", "siglip")


def wrong_family(kind: str, config: dict[str, Any], trained: bool = False) -> str:
    """Why this kind cannot load, or else train, the model that a transformers config describes, or nothing."""
    if not (family := config.get("model_type")):
        return ""
    if kind == "image-text" and family not in IMAGE_TEXT:
        takes = f"{', '.join(IMAGE_TEXT)}. For a model that sees no images, set `kind: chat`"
        takes += "; for any other, `kind: server`" + "; for InternVL, use its `-hf` copy" * (family == "internvl_chat")
    elif kind == "image-text" and trained and family in ZERO_SHOT_ONLY:
        return (
            f"it is a {family} model, which cannot be fine-tuned. Take `sft` out of `regimes`, or set "
            "`zero_shot_only: true` in the generator's entry."
        )
    elif kind == "clip" and family not in CLIPS:
        takes = "CLIP or fixed-resolution SigLIP. For a vision tower, use `kind: transformers`"
    elif kind == "transformers" and ({"vocab_size", "text_config"} & config.keys() or not _listed(family, "MODEL")):
        takes = "a vision tower that transformers knows. For CLIP or SigLIP, use `kind: clip`"
    elif kind in ("chat", "composed") and not _is_plain_decoder(config):
        takes = "a causal language model with plain or sliding attention, such as Llama, Mistral, Qwen3, Phi or Gemma"
    else:
        return ""
    return f"it is a {family} model, and the kind {kind} takes {takes}."


def timm_has(architecture: str) -> bool:
    """Whether timm defines an architecture, or keeps its name for one that was renamed."""
    name = re.escape(architecture.partition(".")[0])
    return bool(re.search(rf"""def {name}\(|['"]{name}['"]:""", _source("timm", "models/*.py")))


def _is_plain_decoder(config: dict[str, Any]) -> bool:
    text = config.get("text_config") or config
    other_layers = set(text.get("layer_types") or []) - ATTENTION_LAYERS or "mamba" in config["model_type"]
    causal = _listed(config["model_type"], "MODEL_FOR_CAUSAL_LM")
    return causal and not other_layers and not config.get("is_encoder_decoder")


def _listed(family: str, task: str) -> bool:
    """Whether transformers has a class of this family for a task. If its list has moved, the loader decides."""
    source = _source("transformers", "models/auto/modeling_auto.py")
    table = re.search(rf"^{task}_MAPPING_NAMES = .*?^\)", source, re.MULTILINE | re.DOTALL)
    return not table or f'"{family}"' in table[0]


@cache
def _source(package: str, pattern: str) -> str:
    spec = find_spec(package)
    files = Path(spec.origin).parent.glob(pattern) if spec and spec.origin else ()
    return "\n".join(file.read_text(encoding="utf-8") for file in files)
