"""A transformers text encoder with its tokenizer and pooling."""

from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn
from transformers import AutoTokenizer

from likecase.core.errors import UserError
from likecase.models.strict_loading import load_part


class TextTower(nn.Module):
    def __init__(self, model: Any, folder: Path, pooling: Literal["mean", "cls", "last"], max_tokens: int) -> None:
        super().__init__()
        self.model = model
        self.tokenizer = load_tokenizer(folder)
        self.pooling = pooling
        positions = getattr(model.config, "max_position_embeddings", max_tokens)
        self.max_tokens = min(max_tokens, positions, self.tokenizer.model_max_length)

    def forward(self, texts: list[str]) -> Tensor:
        batch = self.tokenizer(texts, padding=True, truncation=True, max_length=self.max_tokens, return_tensors="pt")
        mask = batch["attention_mask"].to(self.model.device)
        states = self.model(input_ids=batch["input_ids"].to(mask.device), attention_mask=mask).last_hidden_state.float()
        if self.pooling == "mean":
            return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return states[:, 0] if self.pooling == "cls" else states[torch.arange(len(texts)), mask.sum(1) - 1]


def load_tokenizer(folder: Path) -> Any:
    # A report that holds "[SEP]" is still only text.
    tokenizer = load_part(AutoTokenizer, folder, padding_side="right", split_special_tokens=True)
    # Given a config and no vocabulary file, transformers builds a tokenizer that reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise UserError(f"{folder} has no tokenizer vocabulary. Copy the model's tokenizer files into it.")
    return tokenizer
