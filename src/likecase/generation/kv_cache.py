"""An attention cache whose rows come and go, so that a finished report's place goes to the next prompt.

Rows are padded on the left and all end at the same column. The memory is set aside once: transformers' own cache
copies itself at every token, and on a CPU that costs as much as the attention.
"""

import weakref
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicLayer


class KVCache:
    def __init__(self, like: Any, rows: int, longest_prompt: int, new_tokens: int) -> None:
        """`like` is any filled cache of the same model."""
        self.lengths: list[int] = []
        self.end = longest_prompt
        self.longest_prompt = longest_prompt
        self.columns = longest_prompt + new_tokens + new_tokens // 4
        self.stores = [
            states.new_zeros(rows, states.shape[1], self.columns, states.shape[3]) for states in _states(like)
        ]
        pairs = zip(self.stores[::2], self.stores[1::2], strict=True)
        self.cache = Cache(layers=[_Layer(self, keys, values) for keys, values in pairs])

    @property
    def width(self) -> int:
        return max(self.lengths)

    def add(self, filled: Any) -> None:
        """Takes the one row of an ordinary cache as the last row."""
        length = filled.get_seq_length()
        for store, states in zip(self.stores, _states(filled), strict=True):
            store[len(self.lengths), :, self.end - length : self.end] = states[0]
        self.lengths.append(length)

    def remove(self, row: int) -> None:
        """The last row takes the place of `row`."""
        length = self.lengths.pop()
        if row < len(self.lengths):
            self.lengths[row] = length
            columns = slice(self.end - length, self.end)
            for store in self.stores:
                store[row, :, columns] = store[len(self.lengths), :, columns]

    def inputs(self) -> dict[str, Any]:
        """The model's arguments for one more token in every row."""
        lengths = torch.tensor(self.lengths, device=self.stores[0].device).unsqueeze(1)
        mask = torch.arange(self.width + 1, device=lengths.device) >= self.width - lengths
        return {"cache": self.cache, "attention_mask": mask, "position_ids": lengths}

    def advance(self) -> None:
        self.lengths = [length + 1 for length in self.lengths]
        self.end += 1
        if self.end == self.columns:
            kept = max(self.width, self.longest_prompt)
            for store in self.stores:
                store[:, :, :kept] = store[:, :, -kept:].clone()
            self.end = kept


class _Layer(DynamicLayer):
    def __init__(self, cache: KVCache, keys: Tensor, values: Tensor) -> None:
        super().__init__()
        # Weak, or the cycle would hold the GPU's memory until the next garbage collection.
        self.cache = weakref.proxy(cache)
        self.keys, self.values, self.is_initialized = keys, values, True

    def update(self, keys: Tensor, values: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        rows, end = len(keys), self.cache.end
        self.keys[:rows, :, end : end + 1] = keys
        self.values[:rows, :, end : end + 1] = values
        columns = slice(end - self.cache.width, end + 1)
        return self.keys[:rows, :, columns], self.values[:rows, :, columns]

    def get_seq_length(self) -> int:
        return int(self.cache.width)


def _states(cache: Any) -> list[Tensor]:
    return [states for layer in cache.layers for states in (layer.keys, layer.values)]
