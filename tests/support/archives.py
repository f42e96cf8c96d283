"""Small archives whose embeddings show their findings."""

import numpy as np
import pandas as pd

HEARTS = (["The heart is normal in size.", "Heart size is normal."], ["The heart is enlarged.", "Mild cardiomegaly."])
PLEURAE = (
    ["There is no pleural effusion.", "No pleural effusion or pneumothorax."],
    ["There is a small pleural effusion.", "The left effusion is unchanged.", "A 3 cm effusion."],
)
CAPTIONS = ["Ductal carcinoma of the breast", "Chronic gastritis", "Liver haemangioma"]


def frame(texts):
    ids = [f"c{row:04}" for row in range(len(texts))]
    splits = [{8: "val", 9: "test"}.get(row % 10, "train") for row in range(len(texts))]
    columns = dict.fromkeys(("case_id", "patient_id", "study_id", "group_id", "image", "image_hash"), ids)
    return pd.DataFrame({**columns, "text": texts, "split": splits})


def chest_archive(size=200):
    """Cases, embeddings and the truth [heart, effusion]. Most of an embedding is noise, as in real images."""
    random = np.random.default_rng(0)
    truth = random.random((size, 2)) < 0.3
    texts = [
        f"{random.choice(HEARTS[heart])} The lungs are clear. {random.choice(PLEURAE[effusion])}"
        for heart, effusion in truth.astype(int)
    ]
    embeddings = np.hstack(
        [truth + random.normal(0, 0.1, (size, 2)), random.normal(0, 1, (size, 10)), np.full((size, 1), 9)]
    )
    return frame(texts), embeddings.astype(np.float32), truth


def caption_archive(size=30):
    kinds = np.arange(size) % len(CAPTIONS)
    embeddings = np.eye(8)[kinds] + np.random.default_rng(0).normal(0, 0.05, (size, 8))
    return frame([CAPTIONS[kind] for kind in kinds]), embeddings.astype(np.float32)
