"""Which examples each step takes, and at what learning rate. Both follow from the settings and the step alone."""

import math
from collections.abc import Sequence

import numpy as np

from likecase.config.training import Training

BATCHES_SORTED_TOGETHER = 16


def plan_epoch(prompt_lengths: Sequence[int], settings: Training, epoch: int) -> list[list[int]]:
    """Shuffled batches that hold every example once, each with prompts of like length, which share out evenly.

    The target's length plays no part: it would gather the normal reports, which are short, into batches of their own.
    """
    random = np.random.default_rng([settings.seed, epoch])
    order, size = random.permutation(len(prompt_lengths)).tolist(), settings.batch_size
    windows = split(order, size * BATCHES_SORTED_TOGETHER)
    batches = [batch for window in windows for batch in split(sorted(window, key=prompt_lengths.__getitem__), size)]
    return [batches[index] for index in random.permutation(len(batches))]


def learning_rate(settings: Training, step: int, steps: int) -> float:
    """The rate at step 1 to `steps`: a linear rise, then a cosine. It is never zero, which would waste a step."""
    warmup = math.ceil(settings.warmup_ratio * steps)
    if step <= warmup:
        return settings.learning_rate * step / warmup
    return settings.learning_rate * (1 + math.cos(math.pi * (step - 1 - warmup) / (steps - warmup))) / 2


def split(items: list[int], size: int) -> list[list[int]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
