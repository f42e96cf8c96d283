"""Sentence embeddings for RGG's semantic cosine."""

import logging
import pickle
from collections.abc import Iterable
from typing import Any

import numpy as np

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.models.weights import locate

log = logging.getLogger(__name__)
CHUNK = 1024


def embed_texts(texts: Iterable[str], weights: Weights, batch_size: int = 32) -> dict[str, np.ndarray]:
    """A unit vector for each distinct text."""
    folder = locate(weights)

    from sentence_transformers import SentenceTransformer

    from likecase.models.strict_loading import named_format

    try:
        model = SentenceTransformer(str(folder), local_files_only=True, model_kwargs=named_format(folder, weights))
    except pickle.UnpicklingError as error:
        raise UserError(
            f"Torch cannot read the cosine model {weights.source} safely. Use a copy saved as safetensors."
        ) from error
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load the cosine model {weights.source} with sentence-transformers: {error} "
            "If its weights are in pytorch_model.bin, add that name to its `files`."
        ) from error
    _check_weights(model.transformers_model, weights)
    distinct = sorted(set(texts), key=lambda text: (len(text), text))
    vectors: dict[str, np.ndarray] = {}
    progress, cut = Progress("embedding texts", len(distinct)), 0
    for start in range(0, len(distinct), CHUNK):
        chunk = distinct[start : start + CHUNK]
        rows = model.encode(chunk, batch_size=batch_size, normalize_embeddings=True, show_progress_bar=False)
        vectors.update(zip(chunk, rows, strict=True))
        cut += sum(len(ids) > model.max_seq_length for ids in model.tokenizer(chunk, verbose=False)["input_ids"])
        progress.advance(len(chunk))
    if cut:
        log.warning("The cosine model read only the first %d tokens of %d texts.", model.max_seq_length, cut)
    return vectors


def _check_weights(loaded: Any, weights: Weights) -> None:
    """transformers fills missing weights with noise, and sentence-transformers drops its report of them."""
    _, report = type(loaded).from_pretrained(loaded.name_or_path, config=loaded.config, output_loading_info=True)
    # Sentence embeddings are pooled from the last block, so BERT's own pooler is never used.
    missing = sorted(key for key in report["missing_keys"] if not key.startswith("pooler."))
    if missing:
        raise UserError(f"The cosine model {weights.source} lacks {len(missing)} weights, such as {missing[0]}.")
