"""Supervised fine-tuning (CEMRAG, Appendix B): LoRA on the language model, with the projector, under a frozen tower."""

from collections.abc import Sequence
from pathlib import Path

import torch

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.config.training import FineTuning
from likecase.core.hashing import hash_file
from likecase.findings.labeler import stated_observations
from likecase.findings.observations import NO_FINDING
from likecase.generation.checkpoint import PROJECTOR, load_checkpoint
from likecase.generation.load import build_generator
from likecase.models.feature_cache import FeatureCache
from likecase.models.onednn import keep_few_kernels
from likecase.records import Evidence
from likecase.training.align import standardise_projector
from likecase.training.lora import add_lora
from likecase.training.reports import shared_tower, train_on_reports
from likecase.training.step import Options


def finetune(
    spec: GeneratorSpec,
    aligned: Path | None,
    train: Sequence[Evidence],
    val: Sequence[Evidence],
    strategy: Strategy,
    settings: FineTuning,
    decoding: Decoding,
    out: Path,
    *,
    scratch: Path,
    cache: FeatureCache | None,
    options: Options,
) -> None:
    """`aligned` is what `align_projector` wrote. Without it, a composed generator starts from a random projector."""
    keep_few_kernels()
    torch.manual_seed(settings.seed)
    generator = build_generator(spec)
    tower = shared_tower(generator, [*train, *val], cache, options.workers)
    if aligned is None:
        standardise_projector(generator, tower, train, settings.seed)
    else:
        load_checkpoint(generator, aligned)
    adapted = add_lora(generator.model, settings)
    adapted.peft_config["default"].base_model_name_or_path = spec.weights.source
    train_on_reports(
        spec,
        generator,
        adapted,
        tower,
        (weigh_abnormal(train, settings.abnormal_weight), val),
        strategy,
        settings,
        decoding,
        out,
        scratch=scratch,
        options=options,
        start=hash_file(aligned / PROJECTOR) if aligned else None,
    )


def weigh_abnormal(cases: Sequence[Evidence], weight: int) -> list[Evidence]:
    """Repeats the cases that have a finding, since a model that sees mostly normal reports learns to write those."""
    abnormal = [case for case in cases if weight > 1 and NO_FINDING not in stated_observations(case.reference)]
    return [*cases, *abnormal * (weight - 1)]
