"""Converts the stored files of format 1 that today's stages could not read, so that they predict as they did."""

import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

# Probes now pass their scores through arcsinh, which is the identity on numbers as small as this makes them.
SHRINK = 2.0**-20
# Format 1 stored no threshold for naming a finding. The best one is about half the micro-F1 that it gives.
THRESHOLD = 0.2
# The weights of `forecast.RINGS` that give the mean over the three nearest cases.
THREE_NEAREST = [1 / 3, 2 / 3, 0]
DAMAGED = (OSError, ValueError, EOFError, KeyError, BadZipFile)


def converted_files(rule: str, folder: Path) -> dict[str, bytes]:
    """The new content of each such file of an artefact, by name. An absent or damaged file is left as it is."""
    if rule not in ("fit_probes", "fit_grounding"):
        return {}
    import numpy as np

    files = {}
    with suppress(*DAMAGED), np.load(folder / "probes.npz") as stored:
        if "platt" not in stored:
            biases, weights = stored["weights"][:, -1], stored["weights"] * SHRINK
            weights[:, -1] = 0
            platt = np.stack([np.full(biases.shape, 1 / SHRINK), np.zeros(biases.shape), biases], axis=1)
            arrays: dict[str, Any] = dict(stored, platt=platt, threshold=THRESHOLD, sided=np.array([], str))
            arrays["weights"] = np.concatenate([weights, np.zeros_like(weights)], axis=2)
            np.savez(content := io.BytesIO(), **arrays)
            files["probes.npz"] = content.getvalue()
    with suppress(*DAMAGED):
        fitted = json.loads((folder / "grounding.json").read_bytes())
        if isinstance(fitted["calibrations"][0], list):
            # These lines mapped agreement with the nearest cases, which the chest's forecasts no longer use.
            fitted["calibrations"] = [
                {} if fitted["chest"] else {"weights": THREE_NEAREST, "f1": {"slope": slope, "intercept": intercept}}
                for slope, intercept in fitted["calibrations"]
            ]
            files["grounding.json"] = json.dumps(fitted, indent=2).encode()
    return files
