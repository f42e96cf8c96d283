"""The default encoder's image tower in float32, beside OpenVINO, the fastest peer, and stock torch.

likecase does not need OpenVINO. To time it: `uv pip install --target DIR onnxscript openvino`, with DIR on PYTHONPATH.
Its telemetry is switched off.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from likecase.config.encoders import EncoderSpec
from likecase.config.load import layered, resolve
from likecase.core.vectors import unit_rows
from likecase.encoders.load import load_encoder

from .films import write_films
from .timing import Report, in_turns, rounded, timed, versus, worst

Embed = Callable[[int, Tensor], np.ndarray]
"""From a batch size and pixels to embeddings."""
DEFAULT_ENCODER = "dinov2-regions"
LARGEST_DIFFERENCE = 1e-5
"""Between two unit embeddings, in any dimension."""


def run(films: int = 16, spec: EncoderSpec | None = None, rounds: int = 5, batches: tuple[int, ...] = (1, 8)) -> Report:
    """Each peer is tried with each batch size and each of its settings, and its quickest is timed."""
    spec = spec or resolve(layered("demo", [])).encoders[DEFAULT_ENCODER]
    encoder = load_encoder(spec, device="cpu", pack=True)
    with tempfile.TemporaryDirectory() as folder:
        paths = write_films(Path(folder), films, (512, 512), np.random.default_rng(0))
        pixels = torch.stack([encoder.read(path) for path in paths])
    stock = StockTower(spec)
    present = [peer for peer in EXPORTED_TO if find_spec(peer) and find_spec("onnxscript")]
    exports = {size: timed(partial(stock.export, pixels[:size])) for size in batches if present}
    tried = {"torch": {f"batches of {size}": partial(stock.embed, size) for size in batches}}
    for peer in present:
        tried[peer] = {
            f"batches of {size}, {setting}": partial(embed, size)
            for size, export in exports.items()
            for setting, embed in EXPORTED_TO[peer](export.result).items()
        }
    settings = {peer: _quickest(embeds, pixels) for peer, embeds in tried.items()}
    ways = {"ours": lambda: encoder.embed_pixels(pixels).numpy()}
    ways |= {peer: partial(tried[peer][setting], pixels) for peer, setting in settings.items()}
    times = in_turns(ways, rounds)
    ours, reports = times.pop("ours"), {}
    for peer, theirs in times.items():
        difference = float(np.abs(unit_rows(ours.result) - unit_rows(theirs.result)).max())
        details = {
            "largest_difference": rounded(difference),
            "tuned": settings[peer],
            "version": metadata.version(peer),
        }
        reports[peer] = versus(ours, theirs, difference <= LARGEST_DIFFERENCE, **details)
    # A job that used a peer would pay for this first, and the ratios leave it out.
    export = {"export": exports[batches[0]].seconds()} if exports else {}
    return worst(reports) | export | {"films": films, "absent": [peer for peer in EXPORTED_TO if peer not in present]}


def _quickest(embeds: dict[str, Callable[[Tensor], np.ndarray]], pixels: Tensor) -> str:
    """The setting with the shortest run of two. On one thread that is by CPU time, which a busy machine spares."""
    clock = attrgetter("cpu" if torch.get_num_threads() == 1 else "wall")
    return min(embeds, key=lambda setting: min(clock(timed(partial(embeds[setting], pixels))) for _ in range(2)))


class StockTower(nn.Module):
    """The same blocks and pooling on torch's own layers."""

    def __init__(self, spec: EncoderSpec) -> None:
        super().__init__()
        self.encoder = load_encoder(spec, device="cpu")
        for layer in self.encoder.modules():
            if isinstance(layer, nn.Linear):
                layer.__class__ = nn.Linear
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        return self.encoder.image_features(pixels)

    @torch.inference_mode()
    def embed(self, size: int, pixels: Tensor) -> np.ndarray:
        return torch.cat([self(batch) for batch in pixels.split(size)]).numpy()

    def export(self, batch: Tensor) -> bytes:
        """An ONNX model for batches of this very shape, which lets a peer fold all that depends on the shape alone."""
        model: bytes = torch.onnx.export(self, (batch,), verbose=False).model_proto.SerializeToString()
        return model


def _openvino(model: bytes) -> dict[str, Embed]:
    # Its converter, which is not needed here, would report its import.
    sys.modules["openvino.tools.ovc"] = None
    import openvino

    def embed(compiled: openvino.CompiledModel, size: int, pixels: Tensor) -> np.ndarray:
        queue, found = openvino.AsyncInferQueue(compiled), {}
        queue.set_callback(lambda request, number: found.update({number: request.get_output_tensor().data.copy()}))
        for number, batch in enumerate(pixels.split(size)):
            queue.start_async(batch.numpy(), number)
        queue.wait_all()
        return np.concatenate([found[number] for number in sorted(found)])

    core = openvino.Core()
    # Unasked, it computes in bfloat16 wherever the processor can.
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    return {
        f"for {aim}": partial(
            embed, core.compile_model(core.read_model(model), "CPU", options | {"PERFORMANCE_HINT": aim.upper()})
        )
        for aim in ("latency", "throughput")
    }


EXPORTED_TO = {"openvino": _openvino}
