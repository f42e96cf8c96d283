"""The systems that an experiment's settings name."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from likecase.config.experiment import Experiment, Regime
from likecase.config.generators import NEEDS_IMAGE, TEXT_ONLY, GeneratorSpec, Strategy
from likecase.core.errors import UserError


class System(NamedTuple):
    name: str
    """BASELINE or GENERATOR/REGIME/STRATEGY. Among several encoders, a system that uses one ends in @ENCODER."""
    encoder: str
    baseline: str = ""
    generator: str = ""
    regime: str = ""
    strategy: str = ""


def list_systems(experiment: Experiment, generators: Mapping[str, GeneratorSpec]) -> list[System]:
    """Lists the systems in the table's order. One that uses no encoder is checked against the first encoder."""
    systems: dict[str, System] = {}
    for encoder in experiment.encoder:
        tag = f"@{encoder}" if len(experiment.encoder) > 1 else ""
        for baseline in experiment.baselines:
            name = baseline + (tag if baseline in ("copy", "consensus") else "")
            systems.setdefault(name, System(name, encoder, baseline))
        for generator in experiment.generators:
            for regime, strategy in _pairings(experiment, generators, generator):
                name = f"{generator}/{regime}/{strategy}{'' if strategy in NEEDS_IMAGE else tag}"
                systems.setdefault(name, System(name, encoder, "", generator, regime, strategy))
    if not systems:
        raise UserError("it has neither baselines nor generators, so there is nothing to score.")
    contrasted = [name for contrast in experiment.contrasts or [] for name in (contrast.system, contrast.baseline)]
    for key, names in (("pinned", list(experiment.pinned)), ("contrasts", contrasted)):
        for name in names:
            if name not in systems:
                raise UserError(f"{key}: `{name}` is not among its systems ({', '.join(sorted(systems))}).")
    return list(systems.values())


def _pairings(
    experiment: Experiment, entries: Mapping[str, GeneratorSpec], generator: str
) -> Iterator[tuple[Regime, Strategy]]:
    """The regimes and strategies that suit a generator. `summarise` is left to text-only ones where there are any."""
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
    yield from pairs
