"""Made-up cases and embeddings for the stages that need no images."""

import numpy as np
import pandas as pd


def make_cases(count, patients=None, prefix="c", **columns):
    patients = [f"{prefix}-p{patient}" for patient in (range(count) if patients is None else patients)]
    ids = [f"{prefix}{row:06}" for row in range(count)]
    return pd.DataFrame(
        {
            "case_id": ids,
            "patient_id": patients,
            "study_id": [f"study-{case}" for case in ids],
            "group_id": patients,
            "image": [f"/images/{case}.png" for case in ids],
            "image_hash": [f"hash-{case}" for case in ids],
            "text": [f"Report of {case}." for case in ids],
            "split": "train",
            **columns,
        }
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def make_embeddings(count, width=16, seed=0):
    return unit(np.random.default_rng(seed).normal(size=(count, width))).astype(np.float32)
