"""Plans the systems of an experiment: its baselines, and its generators with their training."""

from collections.abc import Iterator
from typing import Any

from likecase.artefacts.record import Parent, finished
from likecase.artefacts.spec import RESULTS
from likecase.config.experiment import Baseline, Regime
from likecase.config.generators import NEEDS_IMAGE, TEXT_ONLY, USES_CONCEPTS, USES_NEIGHBOURS, Strategy
from likecase.config.retrieval import Exclude
from likecase.core.errors import UserError
from likecase.planning.evidence import EvidencePlanner, encoder_code


def plan_systems(planner: EvidencePlanner, exclude: Exclude) -> Iterator[tuple[str, Parent]]:
    """Each system's name and drafts. Among several encoders, a system that uses one carries its name."""
    experiment = planner.experiment
    tag = f"@{planner.encoder}" if len(experiment.encoder) > 1 else ""
    for baseline in experiment.baselines:
        yield baseline + (tag if baseline in ("copy", "consensus") else ""), _baseline(planner, baseline, exclude)
    for generator in experiment.generators:
        for regime, strategy in _pairings(planner, generator):
            system = f"{generator}/{regime}/{strategy}{'' if strategy in NEEDS_IMAGE else tag}"
            yield system, _Generation(planner, generator, strategy, exclude).drafts(regime, system)


def _baseline(planner: EvidencePlanner, baseline: Baseline, exclude: Exclude) -> Parent:
    settings: dict[str, Any] = {"baseline": baseline, "cases": planner.selection("queries")}
    parents = {"cohort": planner.cohort.cases}
    if baseline == "consensus":
        name = f"{planner.cohort.name}.{planner.encoder}.exclude-{exclude}"
        parents |= {"grounding": planner.grounding, "embeddings": planner.embeddings(planner.cohort, planner.tower)}
        return planner.graph.add("draft_consensus", name, settings | {"retrieval": {"exclude": exclude}}, parents)
    if baseline == "copy":
        name = f"{planner.cohort.name}.copy.{planner.encoder}.exclude-{exclude}"
        parents["neighbours"] = planner.nearest("queries", exclude)
    else:
        name = f"{planner.cohort.name}.{baseline}"
        settings |= {"archive_split": planner.archive_split, "seed": planner.experiment.seed}
        parents["archive"] = planner.archive.cases
    return planner.graph.add("draft_baseline", name, settings, parents)


def _pairings(planner: EvidencePlanner, generator: str) -> list[tuple[Regime, Strategy]]:
    """The regimes and strategies that suit a generator. `summarise` is left to text-only ones where there are any."""
    experiment, entries = planner.experiment, planner.config.generators
    if entries[generator].sees_images:
        has_summariser = not all(entries[name].sees_images for name in experiment.generators)
        strategies = [s for s in experiment.strategies if s not in TEXT_ONLY or not has_summariser]
    else:
        strategies = [s for s in experiment.strategies if s not in NEEDS_IMAGE]
    pairs = [
        (regime, strategy)
        for regime in experiment.regimes
        for strategy in strategies
        if regime == "zero-shot" or (entries[generator].sees_images and strategy not in TEXT_ONLY)
    ]
    if not pairs:
        raise UserError(
            f"generators: no regime and strategy suits `{generator}`. `image-only`, `caption` and `sft` need a "
            "generator that sees images; `summarise` is zero-shot, and goes to those that do not."
        )
    return pairs


class _Generation:
    def __init__(self, planner: EvidencePlanner, generator: str, strategy: Strategy, exclude: Exclude) -> None:
        self.planner, self.graph, self.experiment = planner, planner.graph, planner.experiment
        self.strategy, self.exclude = strategy, exclude
        self.spec = planner.config.generators[generator]
        self.name = f"{planner.cohort.name}.{generator}"
        tower = encoder_code(self.spec.tower) if self.spec.kind == "composed" else []
        self.code = [f"generation/kinds/{self.spec.kind.replace('-', '_')}.py", *tower]
        computing = [*self.code, "generation/load.py", "generation/tower.py"]
        self.cache = self.graph.feature_cache(generator, {"generator": self.spec}, computing)

    def drafts(self, regime: Regime, system: str) -> Parent:
        pin = self.experiment.pinned.get(system)
        checkpoint = self._pinned(system, pin) if pin else self._finetuned() if regime == "sft" else self._aligned()
        compute = self.planner.config.compute
        return self.graph.add_sharded(
            ("generate_drafts", "gather_drafts"),
            compute.generation_shards,
            self._named(f"{regime}.{self.strategy}"),
            self._prompting(self.strategy) | {"cases": self.planner.selection("queries")},
            self._evidence({"neighbours": "queries"}) | {"checkpoint": checkpoint},
            also=self.code,
            context={"batch_size": compute.generation_batch, "cache": self.cache},
        )

    def _aligned(self) -> Parent | None:
        if not self.spec.needs_alignment:
            return None
        settings = self._prompting("image-only") | {"alignment": self.experiment.alignment}
        return self._training("align_projector", self.name, settings, {"cohort": self.planner.cohort.cases})

    def _finetuned(self) -> Parent:
        settings = self._prompting(self.strategy) | {"finetuning": self.experiment.finetuning}
        parents = self._evidence({"neighbours:train": "train", "neighbours:val": "val"})
        return self._training(
            "finetune_generator", self._named(self.strategy), settings, parents | {"aligned": self._aligned()}
        )

    def _training(self, rule: str, name: str, settings: dict[str, Any], parents: dict[str, Parent | None]) -> Parent:
        self.planner.refuse_fitting(f"the generator of `{self.name}`")
        compute = self.planner.config.compute
        cases = {"cases": {split: self.planner.selection(split) for split in ("train", "val")}}
        context = {"micro_batch": compute.training_micro_batch, "ranks": compute.training_ranks, "cache": self.cache}
        # The length of a draft matters to generation alone.
        settings["decoding"].pop("max_new_tokens")
        return self.graph.add(rule, name, settings | cases, parents, also=self.code, context=context)

    def _prompting(self, strategy: Strategy) -> dict[str, Any]:
        decoding = self.experiment.decoding.model_dump()
        decoding["wording"] = {key: text for key, text in decoding["wording"].items() if key == strategy}
        top = self.experiment.concepts.top if strategy in USES_CONCEPTS else 0
        return {"generator": self.spec, "strategy": strategy, "decoding": decoding, "concepts": {"top": top}}

    def _evidence(self, splits: dict[str, str]) -> dict[str, Parent | None]:
        parents: dict[str, Parent | None] = {"cohort": self.planner.cohort.cases}
        if self.strategy in USES_CONCEPTS:
            parents["concepts"] = self.planner.concepts
        if self.strategy in USES_NEIGHBOURS:
            parents |= {role: self.planner.neighbours(split, self.exclude) for role, split in splits.items()}
        return parents

    def _named(self, what: str) -> str:
        encoder = "" if self.strategy in NEEDS_IMAGE else f".{self.planner.encoder}"
        return f"{self.name}.{what}{encoder}{f'.exclude-{self.exclude}' if self.strategy in USES_NEIGHBOURS else ''}"

    def _pinned(self, system: str, pin: str) -> Parent:
        folder = pin.rstrip("/").rpartition(f"{RESULTS}/")[2]
        record = finished(RESULTS, folder)
        if record is None or record.rule not in ("align_projector", "finetune_generator"):
            raise UserError(
                f"pinned.{system}: {pin} is not a generator's finished checkpoint under {RESULTS}/checkpoints."
            )
        wanted = ("finetune_generator", self.strategy) if "/sft/" in system else ("align_projector", "image-only")
        settings, models = self.graph.split({"generator": self.spec})
        same_models = all(role in record.parents and record.parents[role].key == models[role].key for role in models)
        same_generator = same_models and record.settings["generator"].items() <= settings["generator"].items()
        if (record.rule, record.settings["strategy"]) != wanted or not same_generator:
            raise UserError(f"pinned.{system}: {pin} was trained for another generator, regime or strategy.")
        return self.planner.pins.setdefault(system, Parent(folder=folder, key=record.fingerprint, pinned=True))
