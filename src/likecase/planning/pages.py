"""Plans the pages: one for each experiment, with its heat maps, and the front page."""

from collections.abc import Mapping

from likecase.artefacts.record import Parent
from likecase.artefacts.spec import RESULTS
from likecase.config.root import Config
from likecase.config.scoring import CHEST_FAMILIES
from likecase.core.errors import UserError
from likecase.core.hashing import hash_file
from likecase.pages.index import SUMMARY
from likecase.planning.cohorts import Cohort
from likecase.planning.evidence import EvidencePlanner, encoder_code
from likecase.planning.graph import Graph

PAGES = "pages"
TRAININGS = {"adapt_encoder": "encoder", "align_projector": "projector", "finetune_generator": "fine-tuning"}


def plan_pages(graph: Graph, config: Config, cohorts: Mapping[str, Cohort]) -> dict[str, Parent]:
    """Each page by where it is to be published. A page shows what is already planned for publishing."""
    publishing = (job for job in graph.plan.jobs.values() if job.rule == "publish_results")
    published = {job.settings["to"]: job.parents["source"] for job in publishing}
    pages = {}
    for name, experiment in config.chosen.items():
        cohort, archive = cohorts[experiment.dataset], cohorts[experiment.archive_name]
        planners = [EvidencePlanner(graph, config, experiment, cohort, archive, e) for e in experiment.encoder]
        pages[name] = _plan_page(name, planners, published)
    # Experiments that other configs published keep their place on the front page.
    summaries = sorted((RESULTS / PAGES).glob(f"*/{SUMMARY}"))
    earlier = {path.parent.name: hash_file(path) for path in summaries if path.parent.name not in pages}
    parents = {f"page:{name}": page for name, page in pages.items()}
    index = graph.add("render_index", "index", {"earlier": earlier}, parents)
    return {f"{PAGES}/{name}": page for name, page in pages.items()} | {PAGES: index}


def _plan_page(name: str, planners: list[EvidencePlanner], published: Mapping[str, Parent]) -> Parent:
    first = planners[0]
    graph, experiment = first.graph, first.experiment
    parents = {"systems": published[f"generations/{name}"], "scores": published[f"metrics/{name}"]}
    behind = _ancestors(graph, parents["systems"])
    cohorts = {cohort.name: cohort.job for cohort in (first.cohort, first.archive)}
    parents |= {f"cohort:{dataset}": job for dataset, job in cohorts.items()}
    for folder, parent in behind.items():
        if parent.pinned:
            parents[f"plots:pinned {folder.rpartition('/')[2]}"] = parent
        elif (job := graph.plan.jobs[folder]).rule in TRAININGS:
            parents[f"plots:{TRAININGS[job.rule]}, {job.name}"] = parent
    _check_encoder(name, first)
    for planner in planners:
        if experiment.ablation:
            parents[f"plots:{planner.encoder}"] = planner.ablation
        if experiment.heatmaps.cases and experiment.queries != "all" and planner.concepts.folder in behind:
            parents[f"heatmaps:{planner.encoder}"] = _plan_heatmaps(planner)
    settings = {
        "name": name,
        "archive": first.archive.name,
        "synthetic": any(first.config.datasets[dataset].phantoms for dataset in cohorts),
        "chest": bool(CHEST_FAMILIES & set(experiment.metrics))
        or first.config.datasets[first.cohort.name].format in ("mimic", "iu"),
    }
    return graph.add("render_page", name, settings, parents)


def _plan_heatmaps(planner: EvidencePlanner) -> Parent:
    experiment, named = planner.experiment, planner.experiment.heatmaps.encoder
    spec = planner.config.encoders[named] if named else planner.concept_encoder
    label = f"{named} on {planner.encoder}" if named and len(experiment.encoder) > 1 else named or planner.encoder
    settings = {
        "encoder": spec,
        "label": label,
        "cases": planner.selection("queries"),
        "sample": {"limit": experiment.heatmaps.cases, "seed": experiment.seed},
        "concepts": {"top": experiment.concepts.top},
    }
    parents = {"cohort": planner.cohort.cases, "concepts": planner.concepts, "trained": planner.trained(spec)}
    name = f"{planner.cohort.name}.{named or planner.encoder}"
    return planner.graph.add("explain_concepts", name, settings, parents, also=encoder_code(spec))


def _check_encoder(name: str, planner: EvidencePlanner) -> None:
    suitable = [entry for entry, spec in planner.config.encoders.items() if spec.has_text]
    named = planner.experiment.heatmaps.encoder
    if named and named not in suitable:
        raise UserError(
            f"experiments.{name}.heatmaps.encoder: `{named}` is not among the encoders with a text tower "
            f"({', '.join(suitable)})."
        )


def _ancestors(graph: Graph, job: Parent) -> dict[str, Parent]:
    """By folder. A pinned checkpoint is not planned, so the walk ends there."""
    found: dict[str, Parent] = {}
    waiting = [job]
    for parent in waiting:
        if parent.folder not in found:
            found[parent.folder] = parent
            waiting += [] if parent.pinned else graph.plan.jobs[parent.folder].parents.values()
    return found
