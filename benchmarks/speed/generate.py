"""Greedy decoding, against transformers' `generate` on one prompt at a time and on sorted batches."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch

from likecase.config.generators import ChatGenerator, Decoding
from likecase.config.load import built_in_strategy
from likecase.generation.decode import decode_greedily
from likecase.generation.generator import Generator
from likecase.generation.load import load_generator
from likecase.generation.tower import TowerFeatures
from likecase.models.prompts import Prompt
from likecase.records import Evidence
from likecase.training.schedule import split

from .plain import SMOLLM2, draw_evidence, on_stock_kernels, padded, read_reports
from .timing import Report, timed, versus

BATCH = 32


def run(weights: str = SMOLLM2, count: int = 32, new_tokens: int = 96, every: int = 4) -> Report:
    source, reports = read_reports()
    with tempfile.TemporaryDirectory() as folder:
        cases = draw_evidence(reports, count, Path(folder))
        generator = load_generator(ChatGenerator(weights=weights, precision="float32"))
        return compare(generator, cases, new_tokens, every) | {"reports": source}


def compare(generator: Generator, cases: Sequence[Evidence], new_tokens: int, every: int) -> Report:
    """The first baseline is stock transformers. The tuned one has our kernels too, so only the scheduling differs."""
    prompts = [
        generator.prompt(case, built_in_strategy("cemrag"), Decoding(max_new_tokens=new_tokens)) for case in cases
    ]
    tower = TowerFeatures(generator.vision, generator.device, None, 1) if generator.vision else None
    generate(generator, prompts, [[0]], 2)
    ours = timed(lambda: dict(decode_greedily(generator, prompts, tower, new_tokens, BATCH)))
    by_length = sorted(range(len(prompts)), key=lambda index: len(prompts[index].ids))
    # A sample from evenly across the drafts' lengths, which set the time, stands for all prompts.
    sample = [[index] for index in sorted(by_length, key=lambda index: len(ours.result[index]))[every // 2 :: every]]
    alone = timed(lambda: on_stock_kernels(lambda: generate(generator, prompts, sample, new_tokens)))
    batched = timed(lambda: generate(generator, prompts, split(by_length, BATCH), new_tokens))
    return versus(
        ours,
        alone.scaled(len(prompts) / len(sample)),
        all(ours.result[index] == tokens for way in (alone, batched) for index, tokens in way.result.items()),
        samples=len(prompts),
        prompt_tokens=sum(len(prompt.ids) for prompt in prompts),
        new_tokens=sum(map(len, ours.result.values())),
        tuned=versus(ours, batched, ours.result == batched.result),
    )


@torch.inference_mode()
def generate(
    generator: Generator, prompts: Sequence[Prompt], batches: list[list[int]], new_tokens: int
) -> dict[int, list[int]]:
    stops, drafts = sorted(generator.stop_tokens), {}
    for batch in batches:
        chosen = [prompts[index] for index in batch]
        _, inputs = padded(generator, [prompt.given for prompt in chosen], [prompt.ids for prompt in chosen], "left")
        rows = generator.model.generate(
            **inputs, do_sample=False, max_new_tokens=new_tokens, eos_token_id=stops, pad_token_id=stops[0]
        )
        for index, tokens in zip(batch, rows.tolist(), strict=True):
            end = next((place for place, token in enumerate(tokens, 1) if token in stops), len(tokens))
            drafts[index] = tokens[:end]
    return drafts
