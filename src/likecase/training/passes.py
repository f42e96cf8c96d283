"""How a batch is shared among ranks, and a rank's share cut into forward passes that fit its device."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from likecase.core.errors import UserError

log = logging.getLogger(__name__)
# A CPU is busy with this many, and a token takes 4 MB in a model of 135 million weights.
CPU_TOKENS_AT_ONCE = 512
SHRINK = 0.8
# Below this share, no layer of a model keeps its activations, so there is nothing left to give up.
LEAST_KEPT = 1 / 64


@dataclass(frozen=True)
class Pass:
    """The examples of one forward pass."""

    indices: Sequence[int]
    inputs: Sequence[Any]
    """What `Examples.read` gave for each."""
    seeds: Sequence[int]
    """One for each example's dropout. It follows from the step and the example, not from the rank or the pass."""
    kept: float = 1
    """The share of layers whose activations there is room to keep. The others compute theirs again."""


@dataclass(frozen=True)
class Examples:
    loss: Callable[[Pass], Tensor]
    """The summed loss of a pass."""
    terms: Sequence[int]
    """How many terms each example adds to that sum: its target tokens, or 1."""
    lengths: Sequence[int]
    """Each example's size, terms included."""
    read: Callable[[int], Any] = lambda index: None
    """Reads an example's image. It runs on other threads, ahead of the step."""
    whole: bool = False
    """Whether a batch must be one pass, as for a contrastive loss."""


def share_out(batch: Sequence[int], lengths: Sequence[int], count: int) -> list[list[int]]:
    """That many shares with about as many tokens each: the longest example left goes to the smallest share."""
    shares: list[list[int]] = [[] for _ in range(count)]
    sizes = [0] * count
    for index in sorted(batch, key=lambda index: -lengths[index]):
        smallest = sizes.index(min(sizes))
        shares[smallest].append(index)
        sizes[smallest] += lengths[index]
    return shares


@dataclass
class Room:
    """What one pass may hold. It starts from everything at once, and learns the GPU's limit by running into it.

    A second pass costs next to nothing and recomputing a third more, so only a lone example is ever recomputed.
    """

    examples: float = math.inf
    tokens: float = math.inf
    fitting: float = math.inf
    """The tokens whose activations all fit in memory."""

    def cut(self, share: Sequence[int], lengths: Sequence[int]) -> list[list[int]]:
        """The fewest passes of like size that fit."""
        most = min(self.tokens, self.fitting)
        for count in range(1, len(share)):
            parts = share_out(share, lengths, count)
            if all(len(p) == 1 or (len(p) <= self.examples and sum(lengths[i] for i in p) <= most) for p in parts):
                return parts
        return [[index] for index in share]

    def kept(self, tokens: int) -> float:
        return min(self.fitting / tokens, 1)

    def shrink(self, tokens: int) -> None:
        """Takes note that a pass of this many tokens ran out of memory."""
        if self.kept(tokens) < LEAST_KEPT:
            raise UserError(
                f"The GPU has no room to train on even one case of {tokens:,} tokens. Use a larger GPU or a smaller "
                "generator, or lower `max_prompt_tokens`."
            )
        self.fitting = SHRINK * min(self.fitting, tokens)
        log.info("Fitting the GPU's memory: going on with the activations of %.0f tokens at a time.", self.fitting)
