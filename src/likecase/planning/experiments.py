"""Plans a whole config: each chosen experiment through to its published results, under the named targets."""

from collections import defaultdict
from dataclasses import dataclass, field

from likecase.artefacts.record import Parent
from likecase.config.experiment import Experiment
from likecase.config.root import Config
from likecase.config.scoring import CHEST_FAMILIES, Scoring
from likecase.core.errors import UserError
from likecase.planning.cohorts import Cohort, plan_cohort
from likecase.planning.evidence import EvidencePlanner
from likecase.planning.graph import Graph
from likecase.planning.pages import plan_pages
from likecase.planning.systems import plan_systems

TARGETS = (
    "fetch",
    "cohorts",
    "embeddings",
    "concepts",
    "indices",
    "checkpoints",
    "generations",
    "metrics",
    "ablation",
    "pages",
)
# A target also publishes what its results were made from, so that the fixed paths agree with each other.
FROM_METRICS = ("metrics", "pages", "all")
FROM_GENERATIONS = ("generations", *FROM_METRICS)
FROM_COHORTS = ("cohorts", "ablation", *FROM_GENERATIONS)
# Targets that are whichever jobs of these rules the whole run needs.
TARGET_RULES = {
    "fetch": ("fetch_model", "fetch_environment", "download_openi"),
    "embeddings": ("gather_embeddings", "project_embeddings"),
    "checkpoints": ("pair_encoder", "adapt_encoder", "align_projector", "finetune_generator"),
}


@dataclass
class Planner:
    graph: Graph
    config: Config
    walk: bool = True
    """Whether to look at raw data. Without that, only `fetch` is planned exactly."""
    cohorts: dict[str, Cohort] = field(default_factory=dict)
    targets: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        for experiment in self.config.chosen.values():
            for name in (experiment.dataset, experiment.archive_name):
                if name not in self.cohorts:
                    self.cohorts[name] = plan_cohort(self.graph, name, self.config.datasets[name], walk=self.walk)
                    self._want(self._publish(f"cohorts/{name}", self.cohorts[name].job), *FROM_COHORTS)
        for name, experiment in self.config.chosen.items():
            try:
                self._plan_experiment(name, experiment)
            except UserError as error:
                raise UserError(f"experiments.{name}: {error}") from error
        for to, page in plan_pages(self.graph, self.config, self.cohorts).items():
            self._want(self._publish(to, page), "pages", "all")
        jobs = self.graph.plan.jobs
        for target, rules in TARGET_RULES.items():
            self.targets[target] += [folder for folder in self.needs(["all"]) if jobs[folder].rule in rules]

    def needs(self, targets: list[str]) -> list[str]:
        """The jobs behind these targets, parents first."""
        jobs = self.graph.plan.jobs
        needed = {folder for target in targets for folder in self.targets.get(target, [])}
        for folder in reversed(jobs):
            if folder in needed:
                needed.update(parent.folder for parent in jobs[folder].parents.values())
        return [folder for folder in jobs if folder in needed]

    def _plan_experiment(self, name: str, experiment: Experiment) -> None:
        cohort, archive = self.cohorts[experiment.dataset], self.cohorts[experiment.archive_name]
        archive.require("all" if experiment.queries == "all" else "train")
        planners = [
            EvidencePlanner(self.graph, self.config, experiment, cohort, archive, e) for e in experiment.encoder
        ]
        collected = self._plan_systems(name, planners)
        self._want(self._publish(f"generations/{name}", collected), *FROM_GENERATIONS)
        scores = self._plan_scores(name, planners[0], collected)
        self._want(self._publish(f"metrics/{name}", scores, main="metrics"), *FROM_METRICS)
        for planner in planners:
            self._want(planner.index, "indices")
            self._want(planner.embeddings(cohort, planner.spec), "embeddings")
            if experiment.queries != "all" or experiment.ablation:
                self._want(planner.concepts, "concepts")
                published = self._publish(f"metrics/{name}/ablation/{planner.encoder}", planner.ablation)
                self._want(published, "ablation", *(["all"] if experiment.ablation else []))

    def _plan_systems(self, name: str, planners: list[EvidencePlanner]) -> Parent:
        """A system that uses no encoder is checked against the first one's evidence."""
        experiment = planners[0].experiment
        encoders: dict[str, int] = {}
        parents = {"cohort": planners[0].cohort.job, "archive": planners[0].archive.job}
        for exclude in experiment.retrieval.exclude:
            for number, planner in enumerate(planners):
                for system, drafts in plan_systems(planner, exclude):
                    encoders.setdefault(f"exclude-{exclude}/{system}", number)
                    parents[f"system:exclude-{exclude}/{system}"] = drafts
                # Drafts that were made before their checkpoint was pinned do not know of the pin.
                parents |= {f"pin:{system}": checkpoint for system, checkpoint in planner.pins.items()}
                if experiment.grounding:
                    parents[f"grounding:{number}"] = planner.grounding
                    parents[f"embeddings:{number}"] = planner.embeddings(planner.cohort, planner.tower)
                    parents[f"neighbours:{number}/exclude-{exclude}"] = planner.neighbours("queries", exclude)
        _check_systems(experiment, {key.partition("/")[2] for key in encoders})
        settings = {"systems": list(encoders), "encoders": list(encoders.values())}
        return self.graph.add("collect_systems", name, settings, parents)

    def _plan_scores(self, name: str, planner: EvidencePlanner, systems: Parent) -> Parent:
        add, experiment = self.graph.add, planner.experiment
        parents = {"systems": systems}
        if CHEST_FAMILIES & set(experiment.metrics):
            parents["checked"] = add("check_references", planner.cohort.name, {}, {"cohort": planner.cohort.cases})
        if "cosine" in experiment.metrics:
            parents["cosine"] = add(
                "embed_reports", name, {"cosine_model": experiment.cosine_model}, {"systems": systems}
            )
        for family, rule in (("chexbert", "label_chexbert"), ("radgraph", "score_radgraph")):
            if family in experiment.metrics:
                environment = add("fetch_environment", "clinical", also=["bundled/envs/clinical.txt"])
                settings = {str(family): getattr(experiment, family)}
                parents[family] = add(rule, name, settings, {"systems": systems, "environment": environment})
        # The scorers' models are behind their own jobs; the tables need only say which RadGraph it was.
        models = {"cosine_model", "chexbert", "radgraph"}
        scoring = experiment.model_dump(mode="json", include=set(Scoring.model_fields) - models)
        scoring["radgraph"] = {"model_type": experiment.radgraph.model_type}
        synthetic = any(self.config.datasets[cohort.name].phantoms for cohort in (planner.cohort, planner.archive))
        return add("score_systems", name, {"scoring": scoring, "synthetic": synthetic}, parents)

    def _publish(self, to: str, source: Parent, main: str | None = None) -> Parent:
        return self.graph.add("publish_results", to.replace("/", "."), {"to": to, "main": main}, {"source": source})

    def _want(self, job: Parent, *targets: str) -> None:
        for target in targets:
            self.targets[target].append(job.folder)


def _check_systems(experiment: Experiment, systems: set[str]) -> None:
    """Catches a mistyped system before hours of generation rather than after."""
    if not systems:
        raise UserError("it has neither baselines nor generators, so there is nothing to score.")
    contrasted = [name for contrast in experiment.contrasts or [] for name in (contrast.system, contrast.baseline)]
    for key, names in (("pinned", list(experiment.pinned)), ("contrasts", contrasted)):
        for name in names:
            if name not in systems:
                raise UserError(f"{key}: `{name}` is not among its systems ({', '.join(sorted(systems))}).")
