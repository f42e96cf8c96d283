"""Projector alignment (CEMRAG, Appendix B): the tower and the language model stay frozen."""

from collections.abc import Sequence
from pathlib import Path

import torch

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.config.training import Alignment
from likecase.core.hashing import draw
from likecase.generation.generator import Generator
from likecase.generation.load import build_generator
from likecase.generation.projector import LinearProjector
from likecase.generation.tower import TowerFeatures
from likecase.models.feature_cache import FeatureCache
from likecase.models.onednn import keep_few_kernels
from likecase.records import Evidence
from likecase.training.reports import shared_tower, train_on_reports
from likecase.training.step import Options

IMAGES_SAMPLED = 128


def align_projector(
    spec: GeneratorSpec,
    train: Sequence[Evidence],
    val: Sequence[Evidence],
    strategy: Strategy,
    settings: Alignment,
    decoding: Decoding,
    out: Path,
    *,
    scratch: Path,
    cache: FeatureCache | None,
    options: Options,
) -> None:
    keep_few_kernels()
    torch.manual_seed(settings.seed)
    generator = build_generator(spec)
    tower = shared_tower(generator, [*train, *val], cache, options.workers)
    standardise_projector(generator, tower, train, settings.seed)
    train_on_reports(
        spec,
        generator,
        None,
        tower,
        (train, val),
        strategy,
        settings,
        decoding,
        out,
        scratch=scratch,
        options=options,
    )


def standardise_projector(generator: Generator, tower: TowerFeatures, train: Sequence[Evidence], seed: int) -> None:
    """Fits a new projector's input scale to a sample of the training images. A published projector has its own."""
    if isinstance(generator.projector, LinearProjector) and train:
        sample = sorted(train, key=lambda case: draw(seed, case.case_id))[:IMAGES_SAMPLED]
        generator.projector.standardise_like(tower.get(sample))
