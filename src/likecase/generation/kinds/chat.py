"""A causal language model that sees no image."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from likecase.config.generators import ChatGenerator, ComposedGenerator
from likecase.generation.generator import Generator
from likecase.models.devices import dtype_on
from likecase.models.strict_loading import load_part, load_pretrained, named_format
from likecase.models.weights import locate


def load(spec: ChatGenerator, device: torch.device) -> Generator:
    return Generator(*load_language_model(spec, device))


def load_language_model(spec: ChatGenerator | ComposedGenerator, device: torch.device) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    folder = locate(spec.weights)
    model = load_pretrained(
        AutoModelForCausalLM, folder, dtype=dtype_on(device, spec.precision), **named_format(folder, spec.weights)
    )
    return model.to(device), load_part(AutoTokenizer, folder)
