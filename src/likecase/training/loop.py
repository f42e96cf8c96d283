"""The loop under every training: AdamW, a cosine schedule, any number of ranks, and resuming after a kill."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from likecase.config.training import Training
from likecase.core.errors import UserError
from likecase.core.hashing import digest, draw
from likecase.core.progress import Progress
from likecase.training.losses import write_losses
from likecase.training.ranks import add_over_ranks, join_ranks
from likecase.training.resume import Resume
from likecase.training.schedule import learning_rate, plan_epoch, split

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 300
MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Examples:
    loss: Callable[[list[int]], Tensor]
    """The summed loss of the examples with these indices."""
    terms: Sequence[int]
    """How many terms each example adds to that sum: its target tokens, or 1."""
    lengths: Sequence[int]
    """Each example's size, terms included. Like sizes are put together, to save padding."""


def fit(
    model: nn.Module,
    train: Examples,
    val: Examples,
    settings: Training,
    out: Path,
    *,
    save: Callable[[], None],
    scratch: Path,
    identity: Any,
    micro_batch: int | None,
) -> None:
    """Trains the parameters that require gradients, which every rank must have initialised alike on its own device.

    The main rank then writes `loss.csv` and `loss.png` into `out`, and calls `save`. `identity` is a JSON value that
    describes the model and the data: only a checkpoint with the same one, and the same settings, is resumed.
    `micro_batch` bounds the examples in one forward pass. With None a batch stays whole, as a contrastive loss needs.
    """
    if not len(train.terms):
        raise UserError("There are no cases to train on. Check the data set's `train` split and the `limit`.")
    ranks = join_ranks()
    parameters = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    optimiser = _optimiser(list(parameters.values()), settings)
    resume = Resume(scratch, digest([identity, settings.model_dump(mode="json")]), parameters, optimiser)
    done, losses = resume.restore()
    per_epoch = math.ceil(len(train.terms) / settings.batch_size)
    steps = per_epoch * settings.epochs
    size = min(micro_batch, math.ceil(settings.batch_size / ranks.num_processes)) if micro_batch else None

    def record(step: int, name: str, loss: float, rate: float | None = None) -> None:
        if not math.isfinite(loss):
            raise _not_finite(f"The {name} loss", step)
        losses.append([step, math.ceil(step / per_epoch), name, loss, rate])

    def validate(step: int) -> None:
        if len(val.terms):
            with torch.no_grad():
                everything = list(range(len(val.terms)))
                record(step, "val", _mean_loss(model.eval(), val, everything, size or settings.batch_size, settings))
            log.info("step %d of %d: validation loss %.4f", step, steps, losses[-1][3])

    if not done:
        validate(0)
    progress, due = Progress("training", steps - done), time.monotonic() + CHECKPOINT_SECONDS
    for step, batch in enumerate(_batches(train, settings), 1):
        if step <= done:
            continue
        rate = learning_rate(settings, step, steps)
        optimiser.zero_grad()
        record(step, "train", _mean_loss(model.train(), train, batch, size or len(batch), settings, step), rate)
        _update(optimiser, list(parameters.values()), rate, step)
        if step % per_epoch == 0:
            validate(step)
        if ranks.is_main_process:
            progress.advance()
            if step == steps or time.monotonic() >= due:
                resume.save(step, losses)
                due = time.monotonic() + CHECKPOINT_SECONDS
    model.eval()
    # No rank may still be reading the checkpoint when it is removed.
    ranks.wait_for_everyone()
    if ranks.is_main_process:
        write_losses(losses, out)
        save()
        resume.path.unlink(missing_ok=True)
    ranks.wait_for_everyone()


def _optimiser(parameters: list[nn.Parameter], settings: Training) -> torch.optim.Optimizer:
    matrices: dict[str, Any] = {"params": [one for one in parameters if one.ndim > 1]}
    others: dict[str, Any] = {"params": [one for one in parameters if one.ndim <= 1], "weight_decay": 0.0}
    return torch.optim.AdamW([matrices, others], weight_decay=settings.weight_decay, fused=True)


def _batches(train: Examples, settings: Training) -> Iterator[list[int]]:
    prompt_lengths = [length - terms for length, terms in zip(train.lengths, train.terms, strict=True)]
    for epoch in range(settings.epochs):
        yield from plan_epoch(prompt_lengths, settings, epoch)


def _mean_loss(
    model: nn.Module, examples: Examples, batch: list[int], size: int, settings: Training, step: int = 0
) -> float:
    """The loss per term over all ranks. In training, this rank's share of its gradient is left on the parameters."""
    ranks = join_ranks()
    terms = sum(examples.terms[index] for index in batch)
    total = torch.zeros(1, device=ranks.device)
    for number, part in enumerate(split(sorted(batch, key=examples.lengths.__getitem__), size)):
        if number % ranks.num_processes != ranks.process_index:
            continue
        # Dropout then depends neither on which rank takes the part nor on whether the run was resumed.
        torch.manual_seed(int(draw(settings.seed, str(step), str(number)) * 2**32))
        try:
            loss = examples.loss(part) / terms
            if model.training:
                loss.backward()
        except torch.OutOfMemoryError:
            raise UserError(
                f"The GPU has no room to train on {len(part)} cases at once. Lower `compute.training_micro_batch`, "
                "or the `batch_size` of a contrastive training."
            ) from None
        total += loss.detach()
    add_over_ranks([total])
    return total.item()


def _update(optimiser: torch.optim.Optimizer, parameters: list[nn.Parameter], rate: float, step: int) -> None:
    gradients = []
    for parameter in parameters:
        # A rank gets no example when the last batch is small.
        if parameter.grad is None:
            parameter.grad = torch.zeros_like(parameter)
        gradients.append(parameter.grad)
    add_over_ranks(gradients)
    if not nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM).isfinite():
        raise _not_finite("The gradient", step)
    for group in optimiser.param_groups:
        group["lr"] = rate
    optimiser.step()


def _not_finite(what: str, step: int) -> UserError:
    return UserError(
        f"{what} is not finite at step {step}. Lower the `learning_rate`, and on a GPU set the model's `precision` to "
        "bfloat16 or float32."
    )
