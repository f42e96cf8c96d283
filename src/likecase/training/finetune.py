"""Supervised fine-tuning (CEMRAG, Appendix B): LoRA on the language model, with the projector, under a frozen tower."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers.pytorch_utils import Conv1D

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.config.training import FineTuning
from likecase.core.hashing import hash_file
from likecase.findings.labeler import stated_observations
from likecase.findings.observations import NO_FINDING
from likecase.generation.checkpoint import PROJECTOR, load_checkpoint
from likecase.generation.load import build_generator
from likecase.models.feature_cache import FeatureCache
from likecase.records import Evidence
from likecase.training.align import standardise_projector
from likecase.training.ranks import join_ranks
from likecase.training.reports import shared_tower, train_on_reports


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
    micro_batch: int,
    workers: int,
) -> None:
    """`aligned` is what `align_projector` wrote. Without it, a composed generator starts from a random projector."""
    torch.manual_seed(settings.seed)
    generator = build_generator(spec, join_ranks().device)
    tower = shared_tower(generator, [*train, *val], cache, workers)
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
        micro_batch=micro_batch,
        start=hash_file(aligned / PROJECTOR) if aligned else None,
    )


def weigh_abnormal(cases: Sequence[Evidence], weight: int) -> list[Evidence]:
    """Repeats the cases that have a finding, since a model that sees mostly normal reports learns to write those."""
    abnormal = [case for case in cases if weight > 1 and NO_FINDING not in stated_observations(case.reference)]
    return [*cases, *abnormal * (weight - 1)]


def add_lora(model: Any, settings: FineTuning) -> Any:
    """Adapts every linear layer of the decoder, in place, and returns peft's wrapper."""
    linear = {module for module in model.get_decoder().modules() if isinstance(module, torch.nn.Linear | Conv1D)}
    linear.discard(model.get_output_embeddings())
    # Whole paths, since a tower inside the same model has layers with the same last names.
    names = [name for name, module in model.named_modules() if module in linear]
    patterns = sorted({re.sub(r"(?<=\.)\d+(?=\\\.)", r"\\d+", re.escape(name)) for name in names})
    config = LoraConfig(
        r=settings.lora_rank,
        lora_alpha=settings.lora_alpha,
        lora_dropout=settings.lora_dropout,
        target_modules="|".join(patterns),
        task_type="CAUSAL_LM",
    )
    return get_peft_model(model, config)
