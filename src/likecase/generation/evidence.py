"""Joins each case to its concepts and neighbours."""

from pathlib import Path

import pandas as pd

from likecase.concepts.store import top_concepts
from likecase.records import Evidence
from likecase.retrieval.store import read_neighbours


def gather_evidence(cases: pd.DataFrame, concepts: Path | None, top: int, neighbours: Path | None) -> list[Evidence]:
    """`concepts` and `neighbours` are those stages' folders, or None for a system that goes without."""
    case_ids = cases["case_id"].tolist()
    named = dict(zip(case_ids, top_concepts(concepts, case_ids, top), strict=True)) if concepts else {}
    found = read_neighbours(neighbours) if neighbours else {}
    columns = (cases[name].tolist() for name in ("group_id", "image", "image_hash", "text"))
    return [
        Evidence(
            case_id=case_id,
            group_id=group_id,
            image=image,
            image_hash=image_hash,
            reference=text,
            concepts=named[case_id] if concepts else [],
            neighbours=found[case_id] if neighbours else [],
        )
        for case_id, group_id, image, image_hash, text in zip(case_ids, *columns, strict=True)
    ]
