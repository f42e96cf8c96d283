"""Greedy decoding of many prompts at once, with the tokens that each would get alone.

Each prompt is read by itself, without padding and without the start that all prompts share. It then joins the running
batch, and leaves it at its end token.
"""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from likecase.core.errors import UserError
from likecase.generation.chat import IMAGE
from likecase.generation.generator import Generator
from likecase.generation.kv_cache import KVCache
from likecase.generation.tower import IMAGES_PER_GPU_BATCH, TowerFeatures
from likecase.models.prompts import Prompt

log = logging.getLogger(__name__)


def decode_greedily(
    generator: Generator, prompts: Sequence[Prompt], tower: TowerFeatures | None, new_tokens: int, batch_size: int
) -> Iterator[tuple[int, list[int]]]:
    """Yields each prompt's index and new tokens, end token included, as it finishes.

    LongRoPE encodes a whole batch as its longest row demands. So sequences past its threshold run after the others, and
    one that grows past it is read again from its start.
    """
    short = {index: prompt for index, prompt in enumerate(prompts) if len(prompt.ids) <= generator.short_context}
    begun: dict[int, list[int]] = {index: [] for index in range(len(prompts)) if index not in short}
    limits = {index: min(new_tokens, generator.short_context + 1 - len(prompt.ids)) for index, prompt in short.items()}
    for index, tokens in _decode_within_memory(generator, short, tower, limits, batch_size):
        if tokens[-1] in generator.stop_tokens or len(tokens) == new_tokens:
            yield index, tokens
        else:
            begun[index] = tokens
    long = {i: replace(prompts[i], ids=np.array([*prompts[i].ids, *tokens])) for i, tokens in begun.items()}
    limits = {index: new_tokens - len(tokens) for index, tokens in begun.items()}
    for index, tokens in _decode_within_memory(generator, long, tower, limits, batch_size):
        yield index, begun[index] + tokens


def _decode_within_memory(
    generator: Generator,
    prompts: dict[int, Prompt],
    tower: TowerFeatures | None,
    limits: dict[int, int],
    batch_size: int,
) -> Iterator[tuple[int, list[int]]]:
    """Decodes each prompt up to its limit of new tokens, and halves a batch that does not fit the GPU."""
    # Longest first: like lengths then run together, and a batch too large for the GPU shows at once.
    waiting = dict.fromkeys(sorted(prompts, key=lambda index: -len(prompts[index].ids)))
    while waiting:
        rows = min(batch_size, len(waiting))
        try:
            for index, tokens in _decode(generator, prompts, list(waiting), tower, limits, rows):
                del waiting[index]
                yield index, tokens
        except torch.OutOfMemoryError:
            batch_size = smaller_batch(rows)


def smaller_batch(rows: int) -> int:
    """The number of prompts to try after this many did not fit the GPU."""
    if rows == 1:
        raise UserError(
            "The GPU has no room for even one prompt. Use a larger GPU or a smaller generator, or lower "
            "`max_prompt_tokens` and `max_new_tokens`."
        ) from None
    log.warning("The GPU ran out of memory. Going on with %d prompts at a time.", rows // 2)
    return rows // 2


@torch.inference_mode()
def _decode(
    generator: Generator,
    prompts: dict[int, Prompt],
    order: list[int],
    tower: TowerFeatures | None,
    limits: dict[int, int],
    rows: int,
) -> Iterator[tuple[int, list[int]]]:
    arrivals = _read_prompts(generator, [prompts[index] for index in order], tower)
    waiting = deque(order)
    running: list[tuple[int, list[int]]] = []
    kv_cache = None

    def finished(index: int, tokens: list[int]) -> bool:
        return tokens[-1] in generator.stop_tokens or len(tokens) == limits[index]

    while waiting or running:
        if waiting and len(running) < rows:
            index, (token, filled) = waiting.popleft(), next(arrivals)
            if finished(index, [token]):
                yield index, [token]
                continue
            kv_cache = kv_cache or KVCache(filled, rows, len(prompts[index].ids), max(limits.values()))
            kv_cache.add(filled)
            running.append((index, [token]))
        elif kv_cache:
            last = torch.tensor([tokens[-1:] for _, tokens in running], device=generator.device)
            chosen = _choose(generator(last, **kv_cache.inputs()))
            kv_cache.advance()
            for row in reversed(range(len(running))):
                running[row][1].append(chosen[row])
                if finished(*running[row]):
                    running[row], running[-1] = running[-1], running[row]
                    kv_cache.remove(row)
                    yield running.pop()


def _read_prompts(
    generator: Generator, prompts: Sequence[Prompt], tower: TowerFeatures | None
) -> Iterator[tuple[int, DynamicCache]]:
    """Each prompt's first new token, and its attention cache."""

    def as_row(ids: np.ndarray) -> Tensor:
        return torch.tensor(ids, dtype=torch.long, device=generator.device).unsqueeze(0)

    shared, start = DynamicCache(), _shared_start([prompt.ids for prompt in prompts])
    if start <= generator.short_context < len(prompts[0].ids):
        start = 0  # read by itself, the start would be encoded as a short sequence
    if start:
        generator(as_row(prompts[0].ids[:start]), cache=shared, logits_to_keep=1)
    for first in range(0, len(prompts), IMAGES_PER_GPU_BATCH):
        group = prompts[first : first + IMAGES_PER_GPU_BATCH]
        images = tower.get([prompt.given for prompt in group]).split(1) if tower else [None] * len(group)
        for prompt, features in zip(group, images, strict=True):
            cache = DynamicCache()
            for number, layer in enumerate(shared.layers):
                cache.update(layer.keys, layer.values, number)
            yield _choose(generator(as_row(prompt.ids[start:]), features, cache, logits_to_keep=1))[0], cache


def _shared_start(prompts: Sequence[np.ndarray]) -> int:
    """How many tokens all prompts begin with, short of the image and of any prompt's last token."""
    length = min(map(len, prompts)) - 1
    same = prompts[0][:length] != IMAGE
    for ids in prompts:
        same &= ids[:length] == prompts[0][:length]
    return int(same.cumprod().sum())


def _choose(logits: Tensor) -> list[int]:
    best, tokens = logits[:, -1].max(dim=-1)
    refuse_overflow(best)
    return tokens.tolist()


def refuse_overflow(best_scores: Tensor) -> None:
    if not best_scores.isfinite().all():
        raise UserError(
            "The generator gave numbers that are not finite. On a GPU, set its `precision` to bfloat16 or float32; "
            "otherwise its weights are damaged."
        )
