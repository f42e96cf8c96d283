"""A planned job, and where each rule's artefacts lie."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from likecase.artefacts.record import MARKER, Parent, Record, finished, read_record

RESULTS = Path("results")
FOLDERS = {
    "fetch_model": "models/weights",
    "fetch_environment": "models/environments",
    "draw_phantoms": "raw/phantoms",
    "download_openi": "raw/downloads",
    "build_cohort": "cases",
    "extract_features": "shards/features",
    "gather_embeddings": "embeddings/towers",
    "pair_encoder": "checkpoints/paired",
    "project_embeddings": "embeddings/paired",
    "adapt_encoder": "checkpoints/adapted",
    "build_vocabulary": "vocabularies/all",
    "affirm_vocabulary": "vocabularies/affirmed",
    "decompose_concepts": "concepts",
    "ablate_concepts": "ablations",
    "build_index": "indices/images",
    "fit_probes": "indices/findings",
    "find_neighbours": "neighbours/images",
    "rank_neighbours": "neighbours/findings",
    "fit_grounding": "grounding",
    "align_projector": "checkpoints/aligned",
    "finetune_generator": "checkpoints/finetuned",
    "generate_drafts": "shards/drafts",
    "gather_drafts": "drafts/generated",
    "draft_baseline": "drafts/baselines",
    "draft_consensus": "drafts/consensus",
    "collect_systems": "systems",
    "check_references": "scores/checks",
    "embed_reports": "scores/cosine",
    "label_chexbert": "scores/chexbert",
    "score_radgraph": "scores/radgraph",
    "score_systems": "scores/tables",
    "explain_concepts": "heatmaps",
    "render_page": "rendered/experiments",
    "render_index": "rendered/index",
    "publish_results": "published",
}


class Spec(BaseModel):
    rule: str
    name: str
    folder: str
    """Relative to the results folder."""
    fingerprint: str
    settings: dict[str, Any]
    code: dict[str, str]
    parents: dict[str, Parent]
    context: dict[str, Any] = {}
    """What the job needs but cannot change its result: batch sizes, its shard, cache folders."""


class Plan(BaseModel):
    """All that a job, or Snakemake on a compute node, knows of the run."""

    jobs: dict[str, Spec] = {}
    """By folder, parents before children."""
    forced: list[str] = []
    """Rules and markers whose artefacts the user wants made again."""
    forced_at: str = ""

    def current(self, spec: Spec) -> Record | None:
        """The artefact's record if it is whole, not forced, and made from what its parents hold today."""
        record = finished(RESULTS, spec.folder)
        if record is None or ({spec.rule, marker(spec.folder)} & {*self.forced} and record.started < self.forced_at):
            return None
        for parent in record.parents.values():
            today = read_record(RESULTS / parent.folder)
            if today and today.content != parent.content:
                return None
        return record


def marker(folder: str) -> str:
    return (RESULTS / folder / MARKER).as_posix()


def artefact_folders(results: Path) -> list[str]:
    """Every artefact on disk. Snakemake makes an empty folder for each job that it starts; those are not artefacts."""
    found = (path for stage in FOLDERS.values() for path in sorted((results / stage).glob("[!.]*/")))
    return [path.relative_to(results).as_posix() for path in found if any(path.iterdir())]
