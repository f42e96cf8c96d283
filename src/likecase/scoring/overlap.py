"""BLEU-1 to 4 and ROUGE-L from pycocoevalcap, for pairs of tokenised text and reference."""

from collections.abc import Sequence

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.rouge.rouge import Rouge

from likecase.core.errors import UserError
from likecase.scoring.statistic import Statistic, mean

# pycocoevalcap's guards against dividing by zero.
TINY, SMALL = 1e-15, 1e-9
# pycocoevalcap fills a table of text length by reference length for each pair.
MOST_TOKEN_PAIRS = 10**7


def bleu(pairs: Sequence[tuple[str, str]]) -> Statistic:
    counts = {pair: _ngram_counts(*pair) for pair in set(pairs)}
    return Statistic(np.array([counts[pair] for pair in pairs], dtype=float), _corpus_bleu, _bleu_pieces)


def rouge(pairs: Sequence[tuple[str, str]]) -> Statistic:
    for text, reference in pairs:
        lengths = text.count(" ") + 1, reference.count(" ") + 1
        if lengths[0] * lengths[1] > MOST_TOKEN_PAIRS:
            raise UserError(
                f"A text of {lengths[0]:,} tokens and its reference of {lengths[1]:,} are too long for ROUGE-L, whose "
                f"limit is {MOST_TOKEN_PAIRS:,} for their product. Check that each row holds one report."
            )
    scorer = Rouge()
    # pycocoevalcap gives two empty texts a perfect score.
    scores = {pair: scorer.calc_score([pair[0]], [pair[1]]) if pair[0] else 0.0 for pair in set(pairs)}
    return mean("rouge-l", [scores[pair] for pair in pairs])


def _ngram_counts(text: str, reference: str) -> list[int]:
    cooked = cook_test(text, cook_refs([reference]), eff="closest")
    return [*cooked["correct"], *cooked["guess"], cooked["testlen"], cooked["reflen"]]


def _corpus_bleu(totals: np.ndarray) -> dict[str, np.ndarray]:
    return {metric: pieces.min(axis=-1) for metric, pieces in _bleu_pieces(totals).items()}


def _bleu_pieces(totals: np.ndarray) -> dict[str, np.ndarray]:
    """The last step of pycocoevalcap's BleuScorer for many totals at once, without and with its brevity factor."""
    precisions = np.cumprod((totals[..., :4] + TINY) / (totals[..., 4:8] + SMALL), axis=-1)
    brevity = np.exp(1 - (totals[..., 9] + SMALL) / (totals[..., 8] + TINY))
    factors = np.stack([np.ones_like(brevity), brevity], axis=-1)
    return {f"bleu-{n}": precisions[..., n - 1, None] ** (1 / n) * factors for n in range(1, 5)}
