"""The stages that need no model, on a made-up cohort as large as MIMIC, with embeddings as wide as the default.

Each stage runs in a process of its own, as in the workflow, which gives it its own peak of memory. Times leave out
the imports.
"""

import logging
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from likecase.cohort.store import read_cases, select_cases, write_cases
from likecase.concepts.store import top_concepts
from likecase.concepts.vocabulary import read_vocabulary
from likecase.config.concepts import Ablation, Concepts
from likecase.embeddings.store import read_embeddings, write_embeddings
from likecase.encoders.heads import HEADS
from likecase.engine.artefacts.machine import peak_memory_mb
from likecase.engine.artefacts.record import RESULTS, Parent, Record
from likecase.engine.jobs.job import Job
from likecase.engine.jobs.job import script as load_script
from likecase.generation.evidence import gather_evidence
from likecase.records import Neighbour
from likecase.retrieval.store import neighbours_of, write_neighbours

from .made_up import make_cases, make_embeddings, make_vectors
from .timing import Report, rounded, timed

log = logging.getLogger("likecase.benchmarks")
# What the SLURM profile asks for a job by default.
MEMORY_LIMIT_MB = 8000
# Of `dinov2-regions`, and of the paired encoders that concepts need.
WIDTH, PAIRED_WIDTH = 3072, 512
FITTING_AND_CHECKS = ["probes", "grounding", "consensus", "systems"]
SYSTEMS = ["constant", "random", "copy", "consensus"]
SETTINGS = {
    "archive_split": "train",
    "cases": {"split": "test"},
    "concepts": {"vocabulary_size": max(Ablation().vocabulary_sizes)},
    "retrieval": {"k": 3, "exclude": "patient"},
    "grounding": {},
    "whole": False,
    "rank": "auto",
    "seed": 0,
    "systems": [f"exclude-patient/{system}" for system in SYSTEMS],
    "encoders": ["only"] * len(SYSTEMS),
    "scoring": {"metrics": ["bleu", "rouge", "findings"]},
    "synthetic": True,
}
# A stage writes the folder of its own name.
FOLDER_OF_ROLE = {
    "archive": "cohort",
    "embeddings:only": "embeddings",
    "grounding:only": "grounding",
    "neighbours:only/exclude-patient": "neighbours",
    "shard:0": "shard0",
    "shard:1": "shard1",
    **{f"system:exclude-patient/{system}": system for system in SYSTEMS},
    **{name: name for name in ("cohort", "trained", "embeddings", "index", "neighbours", "grounding", "systems")},
}
Stage = Callable[[Path], Callable[[], object]]
"""From its output folder to the work that is timed."""


def script(rule: str, out: Path, index: str = "index", part: str = "all", **settings: Any) -> Callable[[], object]:
    """The workflow's own script for a rule."""
    folders = FOLDER_OF_ROLE | {"index": index}
    parents = {
        role: Parent(folder=name, key="", part=part * (role == "cohort"))
        for role, name in folders.items()
        if (RESULTS / name).exists()
    }
    spec = Record.model_construct(rule=rule, folder=out.name, settings=SETTINGS | settings, parents=parents)
    return partial(load_script(rule)["main"], Job(spec, out, 1))


def concepts(out: Path, ablate: bool = False) -> Callable[[], object]:
    """These two rules load a text tower, so made-up vectors stand in for it."""
    from likecase.concepts.decompose import decompose
    from likecase.scoring.ablation import run_ablation

    def work() -> None:
        cases, vocabulary = read_cases(RESULTS / "cohort"), read_vocabulary(RESULTS / "vocabulary")
        images = read_embeddings(RESULTS / "paired", cases["case_id"])
        texts = make_vectors(len(vocabulary), images.shape[1], np.random.default_rng(1))
        size = Concepts().vocabulary_size
        if ablate:
            run_ablation(cases, images, vocabulary, texts, Ablation(), 0, out)
        else:
            decompose(cases, images, vocabulary[:size], texts[:size], Concepts().lambda_, out)

    return work


def training_evidence(out: Path) -> Callable[[], object]:
    """Storing every training case's neighbours and joining them to it. They are drawn: `search` is timed apart."""
    cases = select_cases(read_cases(RESULTS / "cohort"), "train")
    ids, texts = cases["case_id"].tolist(), cases["text"].tolist()
    drawn = np.random.default_rng(0).integers(len(ids), size=(len(ids), 3)).tolist()

    def work() -> None:
        found = [[Neighbour(case_id=ids[row], score=0.5, text=texts[row]) for row in rows] for rows in drawn]
        write_neighbours(out, ids, found)
        del found
        gather_evidence(cases, top_concepts(RESULTS / "concepts", ids, Concepts().top), neighbours_of(out, ids))

    return work


STAGES: dict[str, Stage] = {
    "embeddings": partial(script, "gather_embeddings"),
    "projection": partial(script, "project_embeddings"),
    "vocabulary": partial(script, "build_vocabulary", part="train"),
    "affirmed vocabulary": partial(script, "affirm_vocabulary", part="train"),
    "concepts": concepts,
    "ablation": partial(concepts, ablate=True),
    "index": partial(script, "build_index", part="train"),
    "neighbours": partial(script, "find_neighbours"),
    "training evidence": training_evidence,
    "probes": partial(script, "fit_probes", part="train+val"),
    "grounding": partial(script, "fit_grounding", index="probes", part="train+val"),
    "neighbours by findings": partial(script, "rank_neighbours", index="probes"),
    **{name: partial(script, "draft_baseline", baseline=name) for name in SYSTEMS[:-1]},
    "consensus": partial(script, "draft_consensus", retrieval={"exclude": "patient"}),
    "systems": partial(script, "collect_systems"),
    "scores": partial(script, "score_systems"),
}


def make_inputs(folder: Path, count: int, width: int, held_out: float) -> None:
    rng = np.random.default_rng(0)
    made = [folder / RESULTS / name for name in ("cohort", "paired", "trained", "shard0", "shard1")]
    cohort, paired, trained, *shards = made
    for path in made:
        path.mkdir(parents=True)
    cases, findings = make_cases(count, rng, held_out)
    write_cases(cohort, cases)
    embeddings = make_embeddings(findings, width, rng)
    write_embeddings(paired, cases["case_id"], embeddings[:, :PAIRED_WIDTH])
    for number, shard in enumerate(shards):
        write_embeddings(shard, cases["case_id"][number::2], embeddings[number::2])
    save_file({"vision.weight": make_vectors(128, width, rng), "vision.bias": np.zeros(128, "f4")}, trained / HEADS)


def run_stage(folder: Path, name: str) -> Report:
    os.chdir(folder)
    (RESULTS / name).mkdir()
    return {**timed(STAGES[name](RESULTS / name)).seconds(), "peak_mb": peak_memory_mb()}


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run(count: int = 156_000, width: int = WIDTH, held_out: float = 0.01) -> Report:
    """CPU seconds in all, and for fitting, `consensus` and the checks of drafts. It agrees if each stage fits a job."""
    stages: dict[str, Report] = {}
    with tempfile.TemporaryDirectory() as folder:
        apart(make_inputs, Path(folder), count, width, held_out)
        for name in STAGES:
            stages[name] = apart(run_stage, Path(folder), name)
            log.info("%s: %s", name, stages[name])
    peak = max(stage["peak_mb"] for stage in stages.values())
    return {
        "fitting_and_checks_cpu": rounded(sum(stages[name]["cpu"] for name in FITTING_AND_CHECKS)),
        "cpu": rounded(sum(stage["cpu"] for stage in stages.values())),
        "agrees": peak < MEMORY_LIMIT_MB,
        "peak_mb": peak,
        "cases": count,
        "width": width,
        "stages": stages,
    }
