"""Cases, reports and embeddings of any number, from a seed."""

import numpy as np
import pandas as pd

from likecase.cohort.phantoms.reports import ABSENT, CLOSING, PRESENT

IMAGES_PER_PATIENT = 3
FINDING_RATE = 0.15
# English ones, so that the reports still count as English.
SYLLABLES = [
    "the",
    "with",
    "through",
    "which",
    "shadow",
    "thick",
    "white",
    "right",
    "weight",
    "high",
    "bright",
    "ought",
    "ness",
    "ing",
    "ship",
    "ward",
    "wood",
    "light",
]
INVENTED_WORDS, INVENTED_SENTENCES, SENTENCE_WORDS = 10_000, 2, 8


def make_cases(count: int, rng: np.random.Generator, held_out: float = 0.01) -> tuple[pd.DataFrame, np.ndarray]:
    """A cases frame with `held_out` of the patients in each of val and test, and which findings each case has."""
    patients = np.arange(count) // IMAGES_PER_PATIENT
    place = patients / (patients[-1] + 1)
    findings = rng.random((count, len(PRESENT))) < FINDING_RATE
    groups = [f"p{patient}" for patient in patients]
    cases = {
        "case_id": [f"c{number:07}" for number in range(count)],
        "patient_id": groups,
        "study_id": [f"s{number}" for number in range(count)],
        "group_id": groups,
        "image": [f"/images/{number}.jpg" for number in range(count)],
        "image_hash": [rng.bytes(32).hex() for _ in range(count)],
        "text": make_reports(findings, rng),
        "split": np.select([place < held_out, place < 2 * held_out], ["test", "val"], "train"),
    }
    return pd.DataFrame(cases), findings


def make_reports(findings: np.ndarray, rng: np.random.Generator) -> list[str]:
    """The phantoms' stock sentences, and two of invented words, so that no two reports are alike and caches miss."""
    words = np.array(["".join(parts) for parts in rng.choice(SYLLABLES, (INVENTED_WORDS, 4))], dtype=object)
    zipf = 1 / np.arange(1, INVENTED_WORDS + 1)
    invented = rng.choice(words, (len(findings), INVENTED_SENTENCES, SENTENCE_WORDS), p=zipf / zipf.sum())
    picks = rng.integers(12, size=(len(findings), len(PRESENT) + 1))
    reports = []
    for found, (*wordings, last), extra in zip(findings.tolist(), picks.tolist(), invented.tolist(), strict=True):
        place = {"side": ("left", "right")[last % 2], "zone": ("upper", "lower")[last // 6]}
        sentences = [
            (PRESENT[name] if present else ABSENT.get(name, [""] * 3))[wording % 3].format(**place)
            for name, present, wording in zip(PRESENT, found, wordings, strict=True)
        ]
        sentences += [f"The {' '.join(sentence)} is seen." for sentence in extra]
        reports.append(" ".join(filter(None, [*sentences, CLOSING[last % len(CLOSING)]])))
    return reports


def make_vectors(count: int, width: int, rng: np.random.Generator, correlated: bool = True) -> np.ndarray:
    """Unit rows. Correlated ones have a variance of 1/n along the nth axis; the others have the same along all."""
    vectors = rng.standard_normal((count, width), dtype=np.float32)
    if correlated:
        vectors /= np.sqrt(np.arange(1, width + 1, dtype=np.float32))
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors


def make_embeddings(findings: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Unit rows in which a patient's images lie close, so that the leak rule has work, and findings show faintly."""
    vectors = make_vectors(len(findings), width, rng)
    vectors += 1.5 * vectors[np.arange(len(findings)) // IMAGES_PER_PATIENT * IMAGES_PER_PATIENT]
    vectors += findings.astype(np.float32) @ (0.2 * make_vectors(findings.shape[1], width, rng, correlated=False))
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors
