"""RGG's semantic cosine between a text and its reference, and its floor."""

import logging
import pickle
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.progress import Progress
from likecase.models.weights import locate
from likecase.scoring.metrics.summaries import Scored
from likecase.scoring.statistics.statistic import Statistic, mean_score, ratio

log = logging.getLogger(__name__)
CHUNK = 1024


def score(texts: list[str], references: list[str], cosine_model: Weights) -> np.ndarray:
    """Returns the vector of each text, followed by that of its reference."""
    vectors = embed_texts([*texts, *references], cosine_model)
    return np.hstack([[vectors[text] for text in side] for side in (texts, references)])


def summarise(scored: Scored) -> list[Statistic]:
    """An empty text scores 0."""
    drafted, true = np.hsplit(scored.numbers, 2)
    drafted = np.where(scored.empty[:, None], 0, drafted)
    mean = mean_score("cosine", _dots(drafted, true), (-1, 1))
    return [mean, _floor(drafted, true, scored.groups)] if scored.groups.any() else [mean]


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


def _floor(drafted: np.ndarray, true: np.ndarray, groups: np.ndarray) -> Statistic:
    """The score of random pairs, exactly: the mean cosine of every text with every other group's references."""
    partners = len(groups) - np.bincount(groups)[groups]
    as_text, as_reference = _dots(drafted, _others(true, groups)), _dots(true, _others(drafted, groups))
    # A case moves the floor through its text and through its reference. Counting both gives the interval its width,
    # and taking the floor off once leaves the total as it was.
    floor = ratio("cosine-floor", as_text + as_reference - partners * as_text.sum() / partners.sum(), partners)
    return replace(floor, limits=(-1, 1))


def _others(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each case, the sum of the rows outside its group."""
    sums = np.zeros((groups.max() + 1, rows.shape[1]))
    np.add.at(sums, groups, rows)
    return (sums.sum(axis=0) - sums)[groups]


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", left, right)
