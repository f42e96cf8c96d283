"""Reads what a job's inputs hold for its cases' prompts. This shapes results, so it is part of those stages' code."""

from collections.abc import Collection, Sequence

import pandas as pd

from likecase.concepts.store import top_concepts
from likecase.engine.jobs.inputs import Inputs
from likecase.generation.evidence import gather_evidence
from likecase.records import Evidence
from likecase.retrieval.store import findings_of, neighbours_of


def read_evidence(
    job: Inputs, cases: pd.DataFrame, neighbours: str = "neighbours", findings: Sequence[Collection[str]] | None = None
) -> list[Evidence]:
    """`neighbours` names the input that holds them. A training has no input of `findings`, and gives its reports'."""
    return gather_evidence(
        cases,
        job.values("concepts", top_concepts, cases, job.settings["concepts"]["top"]),
        job.values(neighbours, neighbours_of, cases),
        job.fields(cases),
        findings or job.values("findings", findings_of, cases),
    )
