"""What one job is for: an experiment, narrowed to a data set, an encoder, a leak rule, a split or a system.

The rules name these attributes. Any other name is the experiment's own setting. Nothing here names a rule.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property as once
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from likecase.config.base import Weights
from likecase.config.concepts import Ablation
from likecase.config.datasets import Declared
from likecase.config.experiment import Experiment
from likecase.config.grounding import Grounding
from likecase.config.root import Config
from likecase.config.scoring import CHEST_FAMILIES, FAMILIES, Scale, Scoring
from likecase.config.sweep import Point
from likecase.config.systems import System, list_systems
from likecase.core.errors import UserError
from likecase.engine.planning.sources import Sources

# An encoder with no text tower is paired as this entry is, to give its concepts a space.
DEFAULT_PAIRING = "dinov2-minilm"
NO_SYSTEM = System("", "")


@dataclass(frozen=True, eq=False)
class Scope:
    """What one job is for. Attributes are computed once, so a scope always leads to the same narrower scopes."""

    config: Config
    sources: Sources
    experiment: str = ""
    entry: Any = None
    """The experiment's settings, which in a sweep are those of one point."""
    point: Point | None = None
    dataset: str = ""
    encoder_name: str = ""
    encoder: Any = None
    exclude: str = ""
    split: str = "queries"
    system: System = NO_SYSTEM
    field: str = ""
    vocabulary_size: int = 0
    weights: Weights | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.entry, name)

    def get(self, path: str) -> Any:
        """The value at a dotted path, in which `lambda` stands for `lambda_`."""
        try:
            return attrgetter(path.replace("lambda", "lambda_"))(self) if path else self
        except (AttributeError, KeyError) as error:
            raise UserError(
                f'a rule reads `{path}`, which its scope lacks. Its user may need `of="experiments"`.'
            ) from error

    def values(self, paths: Iterable[str]) -> dict[str, Any]:
        """The values of a rule's `settings` or `context`, by key."""
        found: dict[str, Any] = {}
        for key, _, path in (spelt.partition("=") for spelt in paths):
            found |= self.get(key[2:]) if key.startswith("**") else {key: self.get(path or key)}
        return found

    def fill(self, template: str) -> str:
        return re.sub(r"\{(.+?)\}", lambda field: str(self.get(field[1])), template)

    def but(self, **changes: Any) -> "Scope":
        return self if all(getattr(self, key) is new for key, new in changes.items()) else replace(self, **changes)

    def with_entry(self, name: str, entry: Experiment) -> "Scope":
        return self.but(experiment=name, entry=entry, dataset=entry.dataset).with_encoder(entry.encoder[0])

    def with_encoder(self, name: str) -> "Scope":
        return self.but(encoder_name=name, encoder=self.config.encoders[name])

    # The whole config.
    experiments = once(lambda s: {name: s.with_entry(name, e.variants[0]) for name, e in s.config.chosen.items()})
    variants = once(lambda s: [scope for e in s.experiments.values() for scope in e.points.values() or [e]])
    datasets = once(lambda s: {name: s.but(dataset=name) for scope in s.variants for name in scope.cohorts})
    all_encoders = once(lambda s: {f"{n}/{k}": v for n, e in s.experiments.items() for k, v in e.encoders.items()})
    all_archives = once(lambda s: {key: scope.archive for key, scope in s.all_encoders.items()})
    all_concept_sources = once(lambda s: {key: scope.concept_source for key, scope in s.all_encoders.items()})
    compute = once(lambda s: s.config.compute)
    other_pages = once(lambda s: s.sources.other_pages(s.config.chosen))

    # Sweeps. A swept experiment's own scope is that of its first point.
    swept = once(lambda s: s.config.experiments[s.experiment].points)
    points = once(lambda s: {at.name: s.with_entry(s.experiment, entry).but(point=at) for at, entry in s.swept})
    point_cells = once(lambda s: {point.name: point.cells for point, _ in s.swept})
    point_names = once(lambda s: list(s.points))
    point_datasets = once(lambda s: list(dict.fromkeys(name for p in s.points.values() for name in p.cohorts)))

    # Data and models.
    data = once(lambda s: s.config.datasets[s.dataset])
    raw = once(lambda s: s.sources.raw(s.dataset, s.data))
    model = once(lambda s: s.sources.model(s.weights))
    stated = once(lambda s: s.data.model_dump(include=set(Declared.model_fields)))
    declared = once(lambda s: {"declared": s.stated} if s.stated else {})
    is_split_anew = once(lambda s: s.entry and s.split_seed not in (None, s.data.seed))
    other_split = once(lambda s: {"split_seed": s.split_seed} if s.is_split_anew else {})
    is_download = once(lambda s: not s.data.phantoms and s.data.path is None)
    own = once(lambda s: s.but(dataset=s.entry.dataset, split="queries"))
    archive = once(lambda s: s.but(dataset=s.archive_name, split="train" if s.holds_out else "all"))
    cohorts = once(lambda s: {s.dataset: s} | ({s.archive_name: s.archive} if s.archive_name != s.dataset else {}))
    synthetic = once(lambda s: any(cohort.data.phantoms for cohort in s.cohorts.values()))
    holds_out = once(lambda s: s.queries != "all")
    whole = once(lambda s: s.queries == "all")
    fitted_part = once(lambda s: "train+val" if s.holds_out else "all")
    training_splits = once(lambda s: {split: s.but(split=split) for split in ("train", "val")})
    training_cases = once(lambda s: {split: scope.cases for split, scope in s.training_splits.items()})
    alignment_cases = once(
        lambda s: s.training_cases | {"train": s.sample_of("train", s.limit.alignment or s.limit.train)}
    )
    split_name = once(lambda s: s.queries if s.split == "queries" else s.split)

    cases = once(lambda s: s.sample_of(s.split_name, getattr(s.limit, "test" if s.split == "queries" else s.split)))

    def sample_of(self, split: str, limit: int | None) -> dict[str, Any]:
        """The arguments of `select_cases`."""
        return {"split": split, "limit": limit, "seed": self.seed if limit else 0}

    # Encoders, neighbours and concepts.
    encoders = once(lambda s: {str(number): s.with_encoder(name) for number, name in enumerate(s.entry.encoder)})
    is_paired = once(lambda s: s.encoder.kind == "paired")
    is_adapted = once(lambda s: s.encoder.kind == "adapted")
    base = once(lambda s: s.but(encoder=s.encoder.base))
    # Probes read the tower, since paired heads have seen the training reports and would flatter a probe's own folds.
    tower = once(lambda s: s.but(encoder=s.encoder.vision) if s.is_paired else s)
    search = once(lambda s: {"k": s.retrieval.k, "exclude": s.exclude})
    by_findings = once(lambda s: s.retriever.search == "findings" or (s.retriever.search == "auto" and s.holds_out))
    by_image = once(lambda s: not s.by_findings)
    searcher = once(lambda s: s.tower if s.by_findings else s)
    retriever = once(lambda s: s.config.retrievers[s.retrieval.rank])
    ranking = once(lambda s: s.sources.plugin(s.retriever))
    fields = once(lambda s: {name: s.but(field=name) for name in s.data.field_names})
    fields_part = once(lambda s: "all" if s.split == "queries" else "train+val")
    checks = once(lambda s: s.grounding or Grounding())
    grid = once(lambda s: s.ablation or Ablation())
    can_ablate = once(lambda s: s.holds_out or bool(s.ablation))
    affirmed_only = once(lambda s: s.concepts.mentions == "affirmed")
    concept_source = once(lambda s: s.tower if s.concepts.is_predicted else s.with_text)
    vocabulary = once(lambda s: s.but(vocabulary_size=s.concepts.vocabulary_size))
    largest_vocabulary = once(lambda s: s.but(vocabulary_size=max(s.grid.vocabulary_sizes)))

    @once
    def with_text(self) -> "Scope":
        pairing = self.config.encoders[DEFAULT_PAIRING]
        return self if self.encoder.has_text else self.but(encoder=pairing.model_copy(update={"vision": self.encoder}))

    @once
    def encoder_label(self) -> str:
        """The catalogue's name for `encoder`, which may be a part of the experiment's own."""
        names = [name for name, entry in self.config.encoders.items() if entry == self.encoder]
        return (
            self.encoder_name if self.encoder_name in names else [*names, f"{self.encoder_name}-{self.encoder.kind}"][0]
        )

    # Systems.
    @once
    def systems(self) -> dict[str, "Scope"]:
        return {
            f"exclude-{exclude}/{system.name}": self.with_encoder(system.encoder).but(exclude=exclude, system=system)
            for exclude in self.retrieval.exclude
            for system in list_systems(self.entry, self.config)
        }

    @once
    def searches(self) -> dict[str, "Scope"]:
        rules = self.retrieval.exclude
        return {f"{n}/exclude-{rule}": scope.but(exclude=rule) for rule in rules for n, scope in self.encoders.items()}

    towers = once(lambda s: {number: scope.tower for number, scope in s.encoders.items()})
    system_keys = once(lambda s: list(s.systems))
    system_encoders = once(lambda s: [s.entry.encoder.index(scope.encoder_name) for scope in s.systems.values()])
    pinned_systems = once(lambda s: {scope.system.name: scope for scope in s.systems.values() if scope.pin})
    pin = once(lambda s: s.pinned.get(s.system.name))
    imported_hash = once(lambda s: s.sources.content(s.system.imported.path))
    is_copy = once(lambda s: s.system.baseline == "copy")
    is_consensus = once(lambda s: s.system.baseline == "consensus")
    is_blind = once(lambda s: s.system.baseline in ("constant", "random"))
    is_tuned = once(lambda s: s.system.regime == "sft")
    generator = once(lambda s: s.config.generators[s.system.generator])
    is_served = once(lambda s: s.system.generator and s.generator.kind == "server")
    strategy = once(lambda s: s.config.strategies_of(s.entry).get(s.system.strategy))
    placeholders = once(lambda s: s.strategy.placeholders if s.strategy else ())
    uses_concepts = once(lambda s: "keywords" in s.placeholders)
    uses_neighbours = once(lambda s: "neighbours" in s.placeholders)
    uses_findings = once(lambda s: "findings" in s.placeholders)
    needs_probes = once(lambda s: s.uses_findings or (s.retriever.search == "findings" and s.holds_out))
    prompt_fields = once(lambda s: {name: s.but(field=name) for name in s.strategy.fields})
    draw = once(lambda s: {"archive_split": s.archive.split, "seed": s.seed} if s.is_blind else {})
    image_only = once(lambda s: s.but(system=s.system._replace(strategy="image-only")))
    concepts_named = once(lambda s: s.concepts.top if s.uses_concepts else 0)
    # The wording is in the strategy, and how a draft is decoded matters to generation alone.
    decoding = once(lambda s: s.entry.decoding.model_dump(exclude={"wording"}))
    prompt_limit = once(lambda s: s.entry.decoding.model_dump(include={"max_prompt_tokens"}))

    @once
    def evidence_label(self) -> str:
        encoder = "" if self.is_blind or (self.strategy and not self.strategy.uses_encoder) else f".{self.encoder_name}"
        return encoder + (f".exclude-{self.exclude}" if self.uses_neighbours or self.is_copy else "")

    # Scores and pages.
    family = once(lambda s: SimpleNamespace(**{name: name in s.metrics for name in FAMILIES}))
    scores_chest = once(lambda s: bool(CHEST_FAMILIES & set(s.metrics)))
    by_encoder_name = once(lambda s: {scope.encoder_name: scope for scope in s.encoders.values()})
    concept_encoders = once(lambda s: {name: scope.with_text for name, scope in s.by_encoder_name.items()})
    sample = once(lambda s: {"limit": s.heatmaps.cases, "seed": s.seed})

    @once
    def scoring(self) -> dict[str, Any]:
        """The scorers' models are behind their own jobs. The tables need only say which models they were."""
        keys = set(Scoring.model_fields) - {"cosine_model", "bertscore_model", "chexbert", "radgraph"}
        return {
            **self.entry.model_dump(mode="json", include=keys),
            "radgraph": {"model_type": self.radgraph.model_type},
            **({"cosine_model": {"source": self.entry.cosine_name}} if self.family.cosine else {}),
            **({"bertscore_model": {"source": self.entry.bertscore_name}} if self.family.bertscore else {}),
        }

    @once
    def metric_functions(self) -> dict[str, Any]:
        """The user's own metrics, if the experiment has any."""
        own = {
            name: {"plugin": self.sources.plugin(entry), "scale": entry.model_dump(include=set(Scale.model_fields))}
            for name, entry in self.config.metrics.items()
            if name in self.metrics
        }
        return {"functions": own} if own else {}

    @once
    def shows_heatmaps(self) -> bool:
        own = (scope for scope in self.systems.values() if scope.encoder_name == self.encoder_name)
        return bool(self.explainer and self.heatmaps.cases and self.holds_out and any(s.uses_concepts for s in own))

    @once
    def explainer(self) -> "Scope":
        """The encoder whose gradients make the heat maps."""
        suitable = [name for name, entry in self.config.encoders.items() if entry.has_text]
        if (named := self.heatmaps.encoder) and named not in suitable:
            listed = ", ".join(suitable)
            raise UserError(f"heatmaps.encoder: `{named}` is not among the encoders with a text tower ({listed}).")
        return self.with_encoder(named) if named else self.concept_source

    @once
    def heatmap_label(self) -> str:
        named = self.heatmaps.encoder
        return f"{named} on {self.encoder_name}" if named and len(self.encoders) > 1 else named or self.encoder_name
