"""Supervised fine-tuning (CEMRAG, Appendix B): LoRA on the language model, with the projector, under a frozen tower."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from likecase.config.training import FineTuning
from likecase.findings.labeler import stated_observations
from likecase.findings.observations import NO_FINDING
from likecase.models.weights import public_name
from likecase.records import Evidence
from likecase.training.generator import TrainingRun, train_generator
from likecase.training.lora import add_lora


def finetune(
    run: TrainingRun, train: Sequence[Evidence], val: Sequence[Evidence], settings: FineTuning, aligned: Path | None
) -> None:
    def add_adapter(model: Any) -> Any:
        adapted = add_lora(model, settings)
        adapted.peft_config["default"].base_model_name_or_path = public_name(run.spec.weights)
        return adapted

    weighed = weigh_abnormal(train, settings.abnormal_weight)
    train_generator(run, weighed, val, settings, aligned=aligned, add_adapter=add_adapter)


def weigh_abnormal(cases: Sequence[Evidence], weight: int) -> list[Evidence]:
    """Repeats the cases that have a finding, since a model that sees mostly normal reports learns to write those."""
    abnormal = [case for case in cases if weight > 1 and NO_FINDING not in stated_observations(case.reference)]
    return [*cases, *abnormal * (weight - 1)]
