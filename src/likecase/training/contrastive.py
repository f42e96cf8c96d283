"""CLIP's symmetric loss, for data in which many images share one report."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize


def contrastive_loss(images: Tensor, texts: Tensor, report: Tensor, temperature: float) -> Tensor:
    """`texts` has one row for each distinct report, and `report[i]` is the row that belongs to image i.

    A pair is set against the other reports, and against the images of other reports only. Where all reports differ,
    this is CLIP's loss.
    """
    logits = normalize(images) @ normalize(texts).T / temperature
    own = report[:, None] == torch.arange(len(texts), device=report.device)
    rivals = logits.masked_fill(own, torch.finfo(logits.dtype).min).logsumexp(0)
    matched = logits[own]
    text_to_image = (torch.logaddexp(matched, rivals[report]) - matched).mean()
    return (cross_entropy(logits, report) + text_to_image) / 2
