"""Memory, operations and roofline time of likecase's own forward and backward pass, run on tensors without data.

Each kernel takes as long as its arithmetic or its bytes demand, whichever is slower. All layers of a decoder cost the
same, so two shallow models give the deep one, and a few shapes of pass give all others.
"""

import weakref
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from likecase.config.training import FineTuning
from likecase.generation.chat import IMAGE
from likecase.training.lora import add_lora
from likecase.training.report_loss import ReportLoss

from .gpu import Shape, build


class Card(NamedTuple):
    """Assumed sustained rates, a second."""

    gib: float
    bfloat16_flops: float
    float32_flops: float
    attention_flops: float
    bytes: float


CARDS = {
    "A100-40": Card(39.4, 250e12, 17e12, 170e12, 1.32e12),
    "A100-80": Card(79.2, 250e12, 17e12, 170e12, 1.73e12),
    "H100": Card(79.2, 680e12, 50e12, 350e12, 2.9e12),
}
CARD_SECONDS_A_KERNEL, HOST_SECONDS_A_KERNEL = 2e-6, 25e-6
TARGETS = 100
TOWER_BYTES = 0.61e9
COSTS = ["flops", "kernels", "bytes", *CARDS]
# The cases' lengths, an image's tokens, and the share of layers that keep their activations.
PASSES = [
    ([1090] * 4, 576, 1),
    ([700] * 4, 576, 1),
    ([1090] * 2, 576, 1),
    ([2000], 576, 1),
    ([180] * 4, 49, 1),
    ([560] * 4, 49, 1),
    ([180] * 6, 49, 1),
    ([2000], 576, 0),
]


class Meter(TorchDispatchMode):
    """Adds up the kernels that run inside it, and follows the memory that they allocate."""

    def __init__(self) -> None:
        super().__init__()
        self.costs: Counter[str] = Counter()
        self.live: dict[int, int] = {}

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **kwargs or {}), func.overloadpacket.__name__
        if func.is_view or func.namespace != "aten" or name == "_unsafe_view":
            return result
        read, written = ([t for t in tree_leaves(x) if isinstance(t, torch.Tensor)] for x in ((args, kwargs), result))
        for storage in () if name.endswith("_") else (tensor.untyped_storage() for tensor in written):
            self.live[id(storage)] = storage.nbytes()
            weakref.finalize(storage, self.live.pop, id(storage), None)
        self.costs["bytes"] = max(self.costs["bytes"], sum(self.live.values()))
        if "empty" not in name:
            self._count(name, written if name in ("embedding", "index_select") else read, written)
        return result

    def _count(self, name: str, read: list[torch.Tensor], written: list[torch.Tensor]) -> None:
        moved = sum(min(one.numel() * one.element_size(), one.untyped_storage().nbytes()) for one in read + written)
        flops, rate = 0, "float32_flops" if written and written[0].dtype == torch.float32 else "bfloat16_flops"
        if name in ("mm", "bmm", "addmm", "addmm_"):
            flops = 2 * written[0].numel() * read[-2].shape[-1]
        elif "attention" in name:
            # Two products forwards and five backwards, over the causal half of the square.
            flops, rate = (5 if "backward" in name else 2) * read[0].numel() * read[0].shape[2], "attention_flops"
        self.costs.update(flops=flops, kernels=1)
        for key, card in CARDS.items():
            self.costs[key] += max(flops / getattr(card, rate), moved / card.bytes) + CARD_SECONDS_A_KERNEL


def trace(shape: Shape, layers: int, passes: Sequence[tuple[list[int], int, float]]) -> np.ndarray:
    """A row of `COSTS` for each pass through a decoder of that depth."""
    rows = []
    with (
        FakeTensorMode(allow_non_fake_inputs=True),
        patch.object(torch.nn.Module, "to", lambda module, *_, **__: module),
        # With fake tensors transformers cannot see that the mask is all ones, and so that it needs none.
        patch("transformers.models.mistral.modeling_mistral.create_causal_mask", lambda *_, **__: None),
        # A GPU has one kernel each way for this norm, as the GPU checks confirm. A CPU has that only for its twin.
        patch("torch.rms_norm", lambda states, shape, weight, _: torch.layer_norm(states, shape, weight)),
    ):
        shallow = replace(shape, decoder=shape.decoder | {"num_hidden_layers": layers})
        generator = build(shallow, torch.device("cpu"), torch.bfloat16)
        add_lora(generator.model, FineTuning())
        generator.projector.requires_grad_(True)
        loss = ReportLoss(generator.train())
        # A trained weight comes with its gradient and AdamW's two moments.
        resident = TOWER_BYTES + sum(one.nbytes * (4 if one.requires_grad else 1) for one in generator.parameters())
        for lengths, image, kept in passes:
            sequences = [np.where(np.arange(length) < image, IMAGE, 1) for length in lengths]
            features = torch.empty(len(lengths), image, shape.tower["hidden_size"], dtype=torch.float16)
            generator.zero_grad()
            with Meter() as meter:
                loss(sequences, [TARGETS] * len(lengths), features, range(len(lengths)), kept).backward()
            rows.append([meter.costs[name] + resident * (name == "bytes") for name in COSTS])
    return np.array(rows)


@dataclass
class Model:
    weights: np.ndarray
    misfit: float
    """The largest relative difference between a traced cost and this model's."""

    def of(self, lengths: Sequence[int], image: int, kept: float = 1) -> dict[str, float]:
        return dict(zip(COSTS, (_terms(lengths, image, kept) @ self.weights).tolist(), strict=True))


def fit_model(shape: Shape) -> Model:
    two, three = (trace(shape, layers, PASSES) for layers in (2, 3))
    deep = two + (three - two) * (shape.decoder["num_hidden_layers"] - 2)
    terms = np.array([_terms(*one) for one in PASSES])
    weights = np.linalg.lstsq(terms, deep)[0]
    return Model(weights, float(np.abs(terms @ weights / deep - 1).max()))


def _terms(lengths: Sequence[int], image: int, kept: float) -> np.ndarray:
    tokens, squares = sum(lengths), sum(length**2 for length in lengths)
    return np.array([1, len(lengths), image * len(lengths), tokens, squares / 1000, tokens * (1 - kept)])
