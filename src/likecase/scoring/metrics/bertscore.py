"""BERTScore as the bert-score package computes it, with no idf weights."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.models.weights import locate
from likecase.scoring.metrics.tokens import is_empty

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger(__name__)
ROWS = ("bertscore", "bertscore-precision", "bertscore-recall")
PAIRS_AT_ONCE, BATCH = 256, 32
MOST_RELATIVE = 2048
# The weights that BERTScore never computes with, by the start of their names.
HEADS = [
    *(r"(\w+\.)?(pooler|decoder)\.", r"cls\.", r"(generator_)?lm_\w+\.", r"vocab_\w+\.", r"(\w+_)?classifier\."),
    *(r"(\w+_)?predictions\.", r"pred_layer\.", r"qa_outputs\.", r"classification_head\.", "final_logits_bias"),
]
# The package reads a text's first word as if it followed a space, where the model's tokens tell the two apart.
LEADING_SPACE = ("RobertaTokenizer", "GPT2Tokenizer")


def score(
    texts: list[str], references: list[str], bertscore_model: Weights, chosen_layer: int | None
) -> dict[str, list[float]]:
    """Scores each text against its reference, from `chosen_layer` or else the last one."""
    folder, weights, layer = locate(bertscore_model), bertscore_model, chosen_layer

    from transformers import AutoModel, AutoTokenizer

    from likecase.models.devices import best_device
    from likecase.models.strict_loading import load_part, load_pretrained, named_format

    tokenizer = load_part(AutoTokenizer, folder)
    model = load_pretrained(AutoModel, folder, unused=HEADS, dtype="float32", **named_format(folder, weights))
    if tokenizer.pad_token is None:
        raise UserError("`bertscore_model` must be a text encoder, such as a BERT or a RoBERTa, or have one.")
    if layer and layer > model.config.num_hidden_layers:
        raise UserError(f"`bertscore_layer` is {layer}, but the model has {model.config.num_hidden_layers} layers.")
    if model.config.is_encoder_decoder:
        model, layer = _encoder_up_to(model, layer), None
    model, layer = model.to(best_device()).eval(), -1 if layer is None else layer
    pairs = list(zip(texts, references, strict=True))
    # In the order of their references, each of which is then embedded about once.
    distinct = sorted({pair for pair in pairs if not is_empty(pair[0])}, key=lambda pair: pair[::-1])
    progress, scores = Progress("scoring pairs", len(distinct)), dict[tuple[str, str], list[float]]()
    for start in range(0, len(distinct), PAIRS_AT_ONCE):
        chunk = distinct[start : start + PAIRS_AT_ONCE]
        tokens = dict(_embed_tokens({text for pair in chunk for text in pair}, tokenizer, model, layer))
        scores |= {(text, reference): _match(*tokens[text], *tokens[reference]) for text, reference in chunk}
        progress.advance(len(chunk))
    return {row: [scores[pair][place] if pair in scores else 0 for pair in pairs] for place, row in enumerate(ROWS)}


def rescale(scores: np.ndarray, baseline: float) -> np.ndarray:
    """Returns the F1 of each row of `scores`, moved so that the `baseline` of unrelated sentences is 0."""
    return (scores[:, 0] - baseline) / (1 - baseline)


def _encoder_up_to(model: Any, layer: int | None) -> Any:
    """Returns the encoder of a T5 or a BART less its later layers, so that its closing norm follows the chosen one."""
    encoder = model.get_encoder()
    name = "block" if hasattr(encoder, "block") else "layers"
    setattr(encoder, name, getattr(encoder, name)[:layer])
    return encoder


def _embed_tokens(
    texts: set[str], tokenizer: Any, model: Any, layer: int
) -> "Iterator[tuple[str, tuple[Tensor, Tensor]]]":
    """Yields each text with its tokens' unit vectors, and which of them are not the marks at its ends."""
    import torch

    # T5 and XLNet have relative positions, and so no limit of their own.
    positions = getattr(model.config, "max_position_embeddings", -1)
    positions = positions if positions > 0 else MOST_RELATIVE
    # A tokenizer may state no limit, and RoBERTa keeps two of its positions for padding.
    longest = tokenizer.model_max_length if tokenizer.model_max_length <= positions else positions - 2
    space = " " if type(tokenizer).__name__ in LEADING_SPACE else ""
    marks = torch.tensor([mark for mark in (tokenizer.cls_token_id, tokenizer.sep_token_id) if mark is not None])
    ordered = sorted(texts, key=lambda text: (len(text), text))
    for start in range(0, len(ordered), BATCH):
        batch = ordered[start : start + BATCH]
        spaced = [space + text.strip() for text in batch]
        given = tokenizer(spaced, padding=True, truncation=True, max_length=longest, return_tensors="pt")
        ids, kept = given["input_ids"], given["attention_mask"].bool()
        if cut := sum(bool(encoding.overflowing) for encoding in given.encodings or []):
            log.warning("BERTScore read only the first %d tokens of %d texts.", longest, cut)
        # The package passes no token types, which XLNet would read.
        inputs = {key: given[key].to(model.device) for key in ("input_ids", "attention_mask")}
        with torch.inference_mode():
            states = model(**inputs, output_hidden_states=True).hidden_states[layer]
        vectors = torch.nn.functional.normalize(states, dim=-1).cpu()
        inner = kept & ~torch.isin(ids, marks)
        yield from ((text, (vectors[row, kept[row]], inner[row, kept[row]])) for row, text in enumerate(batch))


def _match(text: "Tensor", in_text: "Tensor", reference: "Tensor", in_reference: "Tensor") -> list[float]:
    """F1, precision and recall. Each token is matched with the most similar one on the other side."""
    if not (in_text.any() and in_reference.any()):
        return [0, 0, 0]
    similar = text @ reference.T
    precision, recall = float(similar.amax(1)[in_text].mean()), float(similar.amax(0)[in_reference].mean())
    return [2 * precision * recall / (precision + recall) if precision * recall > 0 else 0, precision, recall]
