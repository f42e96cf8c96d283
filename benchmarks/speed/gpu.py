"""Fine-tuning and generation with random weights in LLaVA-Med's shape. Nothing is downloaded."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor, nn

from likecase.config.encoders import Preprocessing
from likecase.core.errors import UserError
from likecase.encoders.preprocess import to_pixels
from likecase.generation.chat import Template
from likecase.generation.generator import Generator, Vision
from likecase.models.devices import best_device, dtype_on
from likecase.readers.images.load import load_image
from likecase.records import Evidence

from . import generate, train
from .made_up import SYLLABLES
from .plain import draw_evidence
from .timing import Report, in_turns, rounded, worst


@dataclass(frozen=True)
class Shape:
    decoder: dict[str, int]
    tower: dict[str, int]
    report_tokens: int
    """On average. A sample holds four reports, the image and some 70 tokens of instructions."""
    prompts: int
    samples: int


def _layers(width: int, inner: int, layers: int, heads: int, **others: int) -> dict[str, int]:
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers}
    return {**sizes, "num_attention_heads": heads, **others}


LLAVA_MED = Shape(
    decoder=_layers(4096, 14336, 32, 32, num_key_value_heads=8, vocab_size=32_000),
    tower=_layers(1024, 4096, 24, 16, image_size=336, patch_size=14),
    report_tokens=100,
    prompts=64,
    samples=32,
)
TINY = Shape(
    decoder=_layers(64, 128, 2, 4, num_key_value_heads=2, vocab_size=500),
    tower=_layers(16, 32, 2, 2, image_size=32, patch_size=8),
    report_tokens=8,
    prompts=8,
    samples=8,
)
CONTROL_TOKENS = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
PROMPTS_FOR_EACH_TIMED_ALONE = 8


def run(shape: Shape = LLAVA_MED) -> Report:
    """Reduced precision tips the near ties of random weights, so agreement is judged in float32 at the tiny shape."""
    device = best_device()
    if device.type != "cuda" and shape == LLAVA_MED:
        raise UserError("This benchmark builds a model of 7 billion weights, and torch finds no GPU to hold it.")
    exact = measure(TINY, device, torch.float32)
    found = measure(shape, device, dtype_on(device, "bfloat16"))
    for task, report in found.items():
        report["agrees"], report["tuned"]["agrees"] = exact[task]["agrees"], exact[task]["tuned"]["agrees"]
    return worst(found) | {"device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"}


def measure(shape: Shape, device: torch.device, dtype: torch.dtype) -> dict[str, Report]:
    generator = build(shape, device, dtype)
    weights = sum(one.numel() for one in generator.model.get_decoder().layers.parameters())
    peak = product_rate(shape, device, dtype)
    with tempfile.TemporaryDirectory() as folder:
        cases = draw_cases(shape, Path(folder))
        drafted = generate.compare(generator, cases, shape.report_tokens, PROMPTS_FOR_EACH_TIMED_ALONE)
        trained = train.compare(generator, cases[: shape.samples], Path(folder, "cache"))
    # Two operations for each weight and token, and as many again backwards, where frozen weights need no gradient.
    for report, operations in (
        (drafted, 2 * weights * (drafted["prompt_tokens"] + drafted["new_tokens"])),
        (trained, 4 * weights * trained["tokens"]),
    ):
        for side in (report["ours"], report["baseline"], report["tuned"]["ours"], report["tuned"]["baseline"]):
            side["samples_a_second"] = rounded(report["samples"] / side["wall"])
            side["share_of_peak"] = rounded(operations / side["wall"] / peak)
    return {"training": trained, "generation": drafted}


def draw_cases(shape: Shape, folder: Path) -> list[Evidence]:
    rng = np.random.default_rng(0)
    lengths = rng.integers(shape.report_tokens // 2, shape.report_tokens * 3 // 2, size=1000, endpoint=True)
    reports = [" ".join(rng.choice(SYLLABLES, length)) for length in lengths]
    return draw_evidence(reports, shape.prompts, folder)


def build(shape: Shape, device: torch.device, dtype: torch.dtype) -> Generator:
    """The parts as `generation/kinds/llava_med.py` joins them, with a tokenizer in which each syllable is a token."""
    torch.manual_seed(0)
    with device:
        config = transformers.MistralConfig(**shape.decoder, sliding_window=None)
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
        clip = transformers.CLIPVisionModel(transformers.CLIPVisionConfig(**shape.tower)).to(dtype).eval()
    width, size = config.hidden_size, clip.config.image_size
    projector = nn.Sequential(nn.Linear(clip.config.hidden_size, width), nn.GELU(), nn.Linear(width, width))

    def read(path: str) -> Tensor:
        return to_pixels(Preprocessing(resize=size), load_image(path, at_least=2 * size))

    def tower(pixels: Tensor) -> Tensor:
        return clip(pixels.to(dtype), output_hidden_states=True).hidden_states[-2][:, 1:]

    text = Template("[INST] ", "", " [/INST]", " ", " </s>", start=(config.bos_token_id,))
    vision = Vision(read, tower, projector, (size // clip.config.patch_size) ** 2, replace(text, lead="\n"))
    return Generator(model, syllable_tokenizer(), vision, text)


def syllable_tokenizer() -> Any:
    vocabulary = {word: number for number, word in enumerate([*CONTROL_TOKENS.values(), *SYLLABLES])}
    backend = Tokenizer(models.WordLevel(vocabulary, CONTROL_TOKENS["unk_token"]))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **CONTROL_TOKENS)


def product_rate(shape: Shape, device: torch.device, dtype: torch.dtype) -> float:
    """The device's operations a second in a large matrix product, which stands for its peak."""
    side = 2 * shape.decoder["hidden_size"]
    matrix = torch.randn(side, side, device=device, dtype=dtype)
    return 2 * side**3 / in_turns({"product": lambda: matrix @ matrix}, 21)["product"].wall
