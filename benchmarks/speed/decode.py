"""From a JPEG of MIMIC-CXR's size to a tower's input."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from likecase.config.encoders import EncoderSpec, TransformersEncoder
from likecase.encoders.load import load_encoder

from .films import write_films
from .timing import Report, in_turns, versus

DINOV2 = TransformersEncoder(weights="facebook/dinov2-small")
LEAST_COSINE = 0.999


def run(films: int = 8, size: tuple[int, int] = (2544, 3056), spec: EncoderSpec = DINOV2, rounds: int = 5) -> Report:
    encoder = load_encoder(spec)
    with tempfile.TemporaryDirectory() as folder:
        paths = write_films(Path(folder), films, size, np.random.default_rng(0))
        megabytes = np.mean([path.stat().st_size for path in paths]) / 1e6
        ways = {
            "ours": lambda: [encoder.read(path) for path in paths],
            "baseline": lambda: [encoder.preprocess(Image.open(path).convert("RGB")) for path in paths],
        }
        ours, baseline = in_turns(ways, rounds).values()
    embeddings = (encoder.embed_pixels(torch.stack(way.result)) for way in (ours, baseline))
    cosine = float(torch.cosine_similarity(*embeddings).min())
    details = {"least_cosine": round(cosine, 6), "films": films, "megabytes_each": round(float(megabytes), 1)}
    return versus(ours, baseline, cosine >= LEAST_COSINE, **details)
