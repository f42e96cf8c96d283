"""From each case's evidence to a generator's draft."""

from collections.abc import Iterator, Sequence
from itertools import islice

from likecase.config.generators import Decoding
from likecase.config.strategies import Strategy
from likecase.core.progress import Progress
from likecase.generation.decode import decode_greedily
from likecase.generation.generator import Generator
from likecase.generation.tower import TowerFeatures
from likecase.models.feature_cache import FeatureCache
from likecase.records import Draft, Evidence


def generate_drafts(
    generator: Generator,
    evidence: Sequence[Evidence],
    strategy: Strategy,
    decoding: Decoding,
    *,
    batch_size: int,
    cache: FeatureCache | None = None,
    workers: int = 1,
) -> Iterator[list[Draft]]:
    """Yields the drafts in lists of up to `batch_size`, in the order in which they finish."""
    chat = generator.chat(strategy)
    prompts = [generator.prompt(case, strategy, decoding) for case in evidence]
    tower = None
    if generator.vision and chat.image_tokens:
        tower = TowerFeatures(generator.vision, generator.device, cache, workers)
        tower.store(evidence)
    progress = Progress("drafting", len(prompts))

    def draft(index: int, tokens: list[int]) -> Draft:
        progress.advance()
        prompt, ended = prompts[index], tokens[-1] in generator.stop_tokens
        return Draft(
            **{field: getattr(prompt.given, field) for field in Evidence.model_fields},
            text=chat.decode(tokens[:-1] if ended else tokens),
            prompt=prompt.text,
            cut_off=not ended,
            neighbour_words_cut=prompt.neighbour_words_cut,
        )

    finishing = decode_greedily(generator, prompts, tower, decoding.max_new_tokens, batch_size)
    while drafts := [draft(index, tokens) for index, tokens in islice(finishing, batch_size)]:
        yield drafts
