"""Teaching a generator to write each case's report: what alignment and fine-tuning share."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from likecase.config.generators import Decoding, GeneratorSpec
from likecase.config.strategies import Strategy
from likecase.config.training import Training
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.generation.checkpoint import save_checkpoint
from likecase.generation.generator import Generator
from likecase.generation.tower import TowerFeatures
from likecase.models.families import wrong_family
from likecase.models.feature_cache import FeatureCache
from likecase.records import Evidence
from likecase.training.loop import Examples, fit
from likecase.training.ranks import join_ranks

log = logging.getLogger(__name__)
# A CPU is busy with this many. More at once only add padding, and 4 MB a token in a model of 135 million weights.
CPU_TOKENS_AT_ONCE = 512


def report_loss(
    generator: Generator, sequences: Sequence[np.ndarray], targets: Sequence[int], features: Tensor | None
) -> Tensor:
    """Summed cross-entropy of each sequence's last `targets` tokens. Logits are computed for those alone."""
    # Padded on the right, where causal attention never looks, so the fast unmasked kernels apply.
    rows = [torch.tensor(ids, dtype=torch.long) for ids in sequences]
    ids = nn.utils.rnn.pad_sequence(rows, batch_first=True).to(generator.device)
    scored = torch.zeros_like(ids[:, 1:], dtype=torch.bool)
    for row, (sequence, count) in enumerate(zip(sequences, targets, strict=True)):
        scored[row, len(sequence) - 1 - count : len(sequence) - 1] = True
    # A hook rather than a call of the head, so that whatever the model does to its logits is still done.
    head, dtype = generator.model.get_output_embeddings(), generator.model.dtype
    with (
        head.register_forward_pre_hook(lambda _, inputs: inputs[0][scored].unsqueeze(0)),
        torch.autocast(generator.device.type, dtype, enabled=dtype != torch.float32),
    ):
        logits = generator(ids[:, :-1], features)[0]
    return nn.functional.cross_entropy(logits.float(), ids[:, 1:][scored], reduction="sum")


def report_examples(
    generator: Generator,
    cases: Sequence[Evidence],
    strategy: Strategy,
    decoding: Decoding,
    tower: TowerFeatures | None,
) -> Examples:
    chat = generator.chat(strategy)
    sequences, targets, prompts_cut, reports_cut = [], [], 0, 0
    for case in cases:
        prompt, report = generator.prompt(case, strategy, decoding), chat.encode_report(case.reference)
        room = generator.context - len(prompt.ids)
        sequences.append(np.concatenate([prompt.ids, report[:room]], dtype=np.int32))
        targets.append(min(len(report), room))
        prompts_cut += prompt.neighbour_words_cut > 0
        reports_cut += len(report) > room
    if prompts_cut or reports_cut:
        message = "To fit the length limits, %d of %d prompts lost words of neighbours and %d reports lost their end."
        log.warning(message, prompts_cut, len(cases), reports_cut)

    def loss(indices: list[int]) -> Tensor:
        features = tower.get([cases[index] for index in indices]) if tower and chat.image_tokens else None
        return report_loss(generator, [sequences[i] for i in indices], [targets[i] for i in indices], features)

    return Examples(loss, targets, [len(ids) for ids in sequences])


def shared_tower(
    generator: Generator, cases: Sequence[Evidence], cache: FeatureCache | None, workers: int
) -> TowerFeatures:
    """The ranks fill the cache together."""
    if generator.vision is None:
        problem = wrong_family("image-text", {"model_type": generator.model.config.model_type}, trained=True)
        raise UserError(
            f"Cannot use the model {generator.model.name_or_path}: {problem}"
            if generator.image_chat
            else "Only a generator that sees images can be trained. Make this one part of a `composed` one."
        )
    ranks = join_ranks()
    tower = TowerFeatures(generator.vision, generator.device, cache, workers)
    tower.store(cases, ranks.process_index, ranks.num_processes)
    ranks.wait_for_everyone()
    tower.refresh()
    return tower


def train_on_reports(
    spec: GeneratorSpec,
    generator: Generator,
    adapted: Any | None,
    tower: TowerFeatures,
    splits: tuple[Sequence[Evidence], Sequence[Evidence]],
    strategy: Strategy,
    settings: Training,
    decoding: Decoding,
    out: Path,
    *,
    scratch: Path,
    micro_batch: int,
    start: str | None = None,
) -> None:
    """Trains the projector, and the adapter if there is one. `start` is a hash of the weights that it begins from."""
    generator.projector.requires_grad_(True)
    if generator.device.type == "cuda":
        recompute_activations(generator.model)
    train, val = (report_examples(generator, cases, strategy, decoding, tower) for cases in splits)
    data = [[digest(case.model_dump(exclude={"image"})) for case in cases] for cases in splits]
    fit(
        generator,
        train,
        val,
        settings,
        out,
        save=lambda: save_checkpoint(generator, adapted, out),
        scratch=scratch,
        identity=[spec.model_dump(mode="json"), start, strategy.model_dump(), decoding.model_dump(), data],
        micro_batch=cases_at_once(train.lengths, micro_batch, generator.device),
    )


def cases_at_once(lengths: Sequence[int], micro_batch: int, device: torch.device) -> int:
    if device.type != "cpu" or not lengths:
        return micro_batch
    return max(1, min(micro_batch, CPU_TOKENS_AT_ONCE * len(lengths) // sum(lengths)))


def recompute_activations(model: Any) -> None:
    """Gradient checkpointing, which transformers renamed within the versions that we support."""
    enable = getattr(model, "activation_checkpointing_enable", None) or model.gradient_checkpointing_enable
    enable()
