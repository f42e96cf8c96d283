"""Training the paired encoder's two linear heads on frozen features."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import normalize

from likecase.concepts.affirmed import affirmed_sentences
from likecase.config.encoders import PairedEncoder
from likecase.core.errors import UserError
from likecase.core.files import FORMAT_VERSION, write_json
from likecase.encoders.base import in_batches
from likecase.encoders.heads import HEADS
from likecase.encoders.kinds.paired import load_text_tower
from likecase.models.devices import best_device
from likecase.training.contrastive import contrastive_loss

STEPS_BETWEEN_CHECKS = 10
PATIENCE = 5
# On fewer distinct reports than this, validation loss is too noisy to choose by.
FEWEST_VALIDATION_REPORTS = 30


def train_heads(spec: PairedEncoder, cases: pd.DataFrame, vision_embeddings: np.ndarray, out: Path) -> None:
    """Fits on the training split and stops on the validation split. Rows of `vision_embeddings` follow `cases`."""
    splits = cases["split"].to_numpy()
    pairs = cases["text"].reset_index(drop=True)[(splits == "train") | (splits == "val")]
    if cases["text"][splits == "train"].nunique() < 2:
        raise UserError(
            "A paired encoder needs at least two different reports in the training split. "
            "Add cases, or choose an encoder that needs no training."
        )
    if spec.affirmed_sentences:
        # Reports name most findings to deny them. From whole reports alone, "effusion" comes to mean a normal film.
        pairs = pairs.map(lambda text: list(dict.fromkeys([*affirmed_sentences(text), text]))).explode()
    training = splits[pairs.index] == "train"
    report, distinct = pd.factorize(pairs)
    tower = load_text_tower(spec).requires_grad_(False).to(best_device())
    texts = normalize(in_batches(tower, list(distinct))).cpu()
    images = torch.tensor(vision_embeddings[pairs.index], dtype=torch.float32)
    heads, history = fit_heads(spec, images, texts, torch.tensor(report), torch.tensor(training))
    save_file(heads, out / HEADS, {"format_version": str(FORMAT_VERSION)})
    write_json(out / "pairing.json", {"format_version": FORMAT_VERSION, "pairs": int(training.sum()), **history})


def fit_heads(
    spec: PairedEncoder, images: Tensor, texts: Tensor, report: Tensor, training: Tensor
) -> tuple[dict[str, Tensor], dict[str, object]]:
    """The heads' state dict, and a record of the fit. Image i has the text `report[i]`."""
    random = torch.Generator().manual_seed(spec.seed)
    train, val = training.nonzero()[:, 0], (~training).nonzero()[:, 0]
    val = val[torch.randperm(len(val), generator=random)[: spec.batch_size]]
    checked = len(report[val].unique()) >= FEWEST_VALIDATION_REPORTS
    scalings = [_scaling(images[train]), _scaling(texts[report[train].unique()])]
    images, texts = ((rows - mean) / spread for rows, (mean, spread) in zip((images, texts), scalings, strict=True))
    weights = _aligned_start(images[train], texts[report[train]], spec.width)
    optimiser = torch.optim.Adam(weights, lr=spec.learning_rate)

    def loss(rows: Tensor, dropout: float) -> Tensor:
        distinct, own = report[rows].unique(return_inverse=True)
        seen, said = (x * (torch.rand(x.shape, generator=random) >= dropout) for x in (images[rows], texts[distinct]))
        return contrastive_loss(seen @ weights[0].T, said @ weights[1].T, own, spec.temperature)

    losses: dict[int, float] = {}
    kept, best = 0, weights
    for step in range(spec.steps + 1):
        if step:
            optimiser.zero_grad()
            loss(train[torch.randperm(len(train), generator=random)[: spec.batch_size]], spec.dropout).backward()
            optimiser.step()
        if not checked:
            kept = step
        elif step % STEPS_BETWEEN_CHECKS == 0 or step == spec.steps:
            losses[step] = loss(val, 0).item()
            if losses[step] <= losses[kept]:
                kept, best = step, [weight.detach().clone() for weight in weights]
            elif step - kept >= PATIENCE * STEPS_BETWEEN_CHECKS:
                break
    heads = {}
    for side, weight, (mean, spread) in zip(("vision", "text"), best, scalings, strict=True):
        heads[f"{side}.weight"] = weight.detach() / spread
        heads[f"{side}.bias"] = -heads[f"{side}.weight"] @ mean
    return heads, {"kept_step": kept, "validation_loss": losses}


def _scaling(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and the typical distance from it. Radiographs all lie close together in a general tower's space."""
    mean = rows.mean(0)
    return mean, (rows - mean).square().sum(1).mean().sqrt().clamp(min=1e-6)


def _aligned_start(images: Tensor, texts: Tensor, width: int) -> list[Tensor]:
    """The directions in which the two sides vary together most (partial least squares), at equal weight.

    Few pairs cannot teach a random start a geometry. This one keeps each tower's own, so little has to be learnt.
    """
    left, _, right = torch.linalg.svd(images.T @ texts, full_matrices=False)
    starts = []
    for directions in (left.T[:width], right[:width]):
        start = torch.zeros(width, directions.shape[1])
        start[: len(directions)] = directions
        starts.append(start.requires_grad_())
    return starts
