"""Plans what one encoder gives an experiment: embeddings, concepts and neighbours."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from likecase.artefacts.record import Parent
from likecase.config.concepts import Ablation
from likecase.config.encoders import EncoderSpec, PairedEncoder
from likecase.config.experiment import Experiment
from likecase.config.grounding import Grounding
from likecase.config.retrieval import Exclude
from likecase.config.root import Config
from likecase.core.errors import UserError
from likecase.planning.cohorts import Cohort
from likecase.planning.graph import Graph

# An encoder with no text tower is paired as this entry is, to give its concepts a space.
DEFAULT_PAIRING = "dinov2-minilm"


def encoder_code(spec: Any) -> list[str]:
    """The loaders of an entry and of those it is built from. They are imported by name, so no import shows them."""
    inner = [getattr(spec, key) for key in ("vision", "base") if hasattr(spec, key)]
    return [f"encoders/kinds/{spec.kind.replace('-', '_')}.py", *(name for e in inner for name in encoder_code(e))]


@dataclass
class EvidencePlanner:
    graph: Graph
    config: Config
    experiment: Experiment
    cohort: Cohort
    archive: Cohort
    encoder: str
    pins: dict[str, Parent] = field(default_factory=dict)
    """The pinned checkpoints that the systems planned so far use."""

    @property
    def spec(self) -> EncoderSpec:
        return self.config.encoders[self.encoder]

    @property
    def archive_split(self) -> str:
        return "all" if self.experiment.queries == "all" else "train"

    def selection(self, split: str) -> dict[str, Any]:
        """The arguments of `select_cases` for the cases to score (`queries`), or for `train` or `val`."""
        limit = getattr(self.experiment.limit, "test" if split == "queries" else split)
        chosen = self.experiment.queries if split == "queries" else split
        self.cohort.require(chosen)
        return {"split": chosen, "limit": limit, "seed": self.experiment.seed if limit else 0}

    def embeddings(self, cohort: Cohort, spec: EncoderSpec) -> Parent:
        name = f"{cohort.name}.{self._name(spec)}"
        if isinstance(spec, PairedEncoder):
            parents = {"embeddings": self.embeddings(cohort, spec.vision), "trained": self.trained(spec)}
            return self.graph.add("project_embeddings", name, {}, parents | {"cohort": cohort.images})
        trained, code, compute = self.trained(spec), encoder_code(spec), self.config.compute
        tower = {"encoder": spec, "trained": trained and trained.key}
        cache = self.graph.feature_cache(self._name(spec), tower, [*code, "encoders/load.py", "embeddings/extract.py"])
        return self.graph.add_sharded(
            ("extract_features", "gather_embeddings"),
            compute.embedding_shards,
            name,
            {"encoder": spec},
            {"cohort": cohort.images, "trained": trained},
            also=code,
            context={"batch_size": compute.embedding_batch, "cache": cache},
        )

    def trained(self, spec: Any) -> Parent | None:
        """What an encoder learns from the experiment's own training cases, if anything."""
        if spec.kind not in ("paired", "adapted"):
            return None
        self.refuse_fitting(f"the encoder `{self._name(spec)}`")
        name, code = f"{self.cohort.name}.{self._name(spec)}", encoder_code(spec)
        if spec.kind == "paired":
            parents = {"cohort": self.cohort.cases, "embeddings": self.embeddings(self.cohort, spec.vision)}
            return self.graph.add("pair_encoder", name, {"encoder": spec}, parents)
        base = {"cohort": self.cohort.cases, "trained": self.trained(spec.base)}
        return self.graph.add("adapt_encoder", name, {"encoder": spec}, base, also=code)

    @cached_property
    def index(self) -> Parent:
        cases = self.archive.cases if self.archive_split == "all" else self.archive.train
        parents = {"cohort": cases, "embeddings": self.embeddings(self.archive, self.spec)}
        return self.graph.add(
            "build_index", f"{self.archive.name}.{self.encoder}", {"split": self.archive_split}, parents
        )

    def nearest(self, split: str, exclude: Exclude) -> Parent:
        """Neighbours by the image alone, as in both papers."""
        return self._search("find_neighbours", split, exclude, self.spec, self.index)

    def neighbours(self, split: str, exclude: Exclude) -> Parent:
        """The neighbours that a generator is given, and that drafts are checked against."""
        rank = self.experiment.retrieval.rank
        if rank == "image" or (rank == "auto" and self.experiment.queries == "all"):
            return self.nearest(split, exclude)
        self.refuse_fitting("the probes of `retrieval.rank: findings`")
        parents = {"cohort": self.archive.cases, "embeddings": self.embeddings(self.archive, self.tower)}
        probes = self.graph.add("fit_probes", self._archive_name, {"retrieval": {"rank": rank}}, parents)
        return self._search("rank_neighbours", split, exclude, self.tower, probes)

    @cached_property
    def grounding(self) -> Parent:
        settings = {"grounding": self.experiment.grounding or Grounding(), "whole": self.archive_split == "all"}
        parents = {"cohort": self.archive.cases, "embeddings": self.embeddings(self.archive, self.tower)}
        return self.graph.add("fit_grounding", self._archive_name, settings, parents)

    @property
    def tower(self) -> EncoderSpec:
        """What probes read. Paired heads have seen the training reports, which would flatter a probe's own folds."""
        return self.spec.vision if isinstance(self.spec, PairedEncoder) else self.spec

    @property
    def _archive_name(self) -> str:
        return f"{self.archive.name}.{self._name(self.tower)}"

    def _search(self, rule: str, split: str, exclude: Exclude, spec: EncoderSpec, index: Parent) -> Parent:
        return self.graph.add(
            rule,
            f"{self.cohort.name}.{self._name(spec)}.{self.selection(split)['split']}.exclude-{exclude}",
            {"retrieval": {"k": self.experiment.retrieval.k, "exclude": exclude}, "cases": self.selection(split)},
            {"cohort": self.cohort.cases, "embeddings": self.embeddings(self.cohort, spec), "index": index},
        )

    @cached_property
    def concepts(self) -> Parent:
        settings = self.experiment.concepts
        return self._concept_job(
            "decompose_concepts", settings.vocabulary_size, {"concepts": {"lambda": settings.lambda_}}
        )

    @cached_property
    def ablation(self) -> Parent:
        grid = self.experiment.ablation or Ablation()
        settings = {"ablation": grid, "seed": self.experiment.seed, "mentions": self.experiment.concepts.mentions}
        return self._concept_job("ablate_concepts", max(grid.vocabulary_sizes), settings)

    def refuse_fitting(self, what: str) -> None:
        if self.experiment.queries == "all":
            raise UserError(
                f"`queries: all` scores the training cases too, so {what} would be fitted on the very reports that "
                "it is scored against. Use `queries: test`, or leave it out."
            )

    @cached_property
    def concept_encoder(self) -> EncoderSpec:
        if self.spec.has_text:
            return self.spec
        return self.config.encoders[DEFAULT_PAIRING].model_copy(update={"vision": self.spec})

    def _concept_job(self, rule: str, size: int, settings: dict[str, Any]) -> Parent:
        self.refuse_fitting("the concept vocabulary")
        spec = self.concept_encoder
        vocabulary = self.graph.add(
            "affirm_vocabulary" if self.experiment.concepts.mentions == "affirmed" else "build_vocabulary",
            self.cohort.name,
            {"concepts": {"vocabulary_size": size}},
            {"cohort": self.cohort.train},
        )
        parents = {
            "cohort": self.cohort.cases,
            "embeddings": self.embeddings(self.cohort, spec),
            "trained": self.trained(spec),
            "vocabulary": vocabulary,
        }
        name = f"{self.cohort.name}.{self._name(spec)}"
        return self.graph.add(rule, name, settings | {"encoder": spec}, parents, also=encoder_code(spec))

    def _name(self, spec: Any) -> str:
        names = [name for name, entry in self.config.encoders.items() if entry == spec]
        return self.encoder if self.encoder in names else next(iter(names), f"{self.encoder}-{spec.kind}")
