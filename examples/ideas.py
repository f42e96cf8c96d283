"""The retriever and the metric of docs/tutorial.md. Run as a script, it stands in for another tool."""

import re

import numpy as np
import pandas as pd

WEIGHT = 1.0


def typical(query: dict, candidates: pd.DataFrame) -> pd.Series:
    """Prefers a candidate that is near the other candidates as well as the query."""
    vectors = np.stack(list(candidates["embedding"]))
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return candidates["score"] + WEIGHT * (vectors @ vectors.T).mean(axis=1)


def same_sides(texts: list[str], references: list[str]) -> list[float]:
    """1 where a draft names the sides that its reference names, and no other."""

    def sides(text: str) -> set[str]:
        return set(re.findall(r"\b(?:left|right)\b", text.lower()))

    return [float(sides(text) == sides(reference)) for text, reference in zip(texts, references, strict=True)]


if __name__ == "__main__":
    # This tool calls every film normal, and gives up on one in ten.
    splits = pd.read_csv("results/splits/ideas.csv")
    for seed, cases in splits[splits["split"] == "test"].groupby("split_seed"):
        drafts = cases[["case_id"]].assign(text="Heart size is normal. No pleural effusion. No pneumothorax.")
        drafts[np.arange(len(drafts)) % 10 > 0].to_csv(f"theirs-{seed}.csv", index=False)
