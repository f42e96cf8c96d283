"""Which systems are compared, and Holm's correction for comparing many."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from likecase.config.experiment import Baseline
from likecase.config.scoring import Contrast
from likecase.core.errors import UserError
from likecase.scoring.statistics.intervals import ALPHA
from likecase.scoring.tables.system_names import controlled_by, parse_system

LADDER = ["image-only", "concepts", "rag", "cemrag"]
PAPERS_STRATEGIES = [*LADDER, "summarise", "caption"]


def plan_contrasts(names: Sequence[str], declared: Sequence[Contrast] | None) -> list[Contrast]:
    """The `declared` contrasts or else the default ones, and each system against its controls."""
    controls = {name: system for name in names if (system := controlled_by(name)) in names}
    if declared is None:
        others = [name for name in names if name not in controls]
        declared = [Contrast(system=name, baseline=b) for name in others for b in _default_baselines(name, others)]
    for contrast in declared:
        for name in (contrast.system, contrast.baseline):
            if name not in names:
                raise UserError(f"`contrasts` names the system {name!r}, but the systems are: {', '.join(names)}.")
        if contrast.system == contrast.baseline:
            raise UserError(f"`contrasts` compares {contrast.system!r} with itself. Name another baseline.")
    listed = {frozenset([contrast.system, contrast.baseline]) for contrast in declared}
    more = (Contrast(system=system, baseline=name) for name, system in controls.items() if {name, system} not in listed)
    return list(dict.fromkeys([*declared, *more]))


def against(baseline: str, systems: Sequence[str]) -> list[Contrast]:
    """Returns a contrast of each other system with the baseline."""
    names = list(dict.fromkeys(systems))
    if baseline not in names:
        raise UserError(f"--baseline cannot be {baseline!r}. The systems are: {', '.join(names)}.")
    return [Contrast(system=name, baseline=baseline) for name in names if name != baseline]


def _default_baselines(name: str, names: Sequence[str]) -> list[str]:
    system = parse_system(name)
    others = {other: parse_system(other) for other in names if other != name}
    # A system that uses an encoder is compared within that encoder; one that uses none, with all.
    peers = {key: other for key, other in others.items() if not system.encoder or other.encoder in ("", system.encoder)}
    rungs = {other.method: key for key, other in peers.items() if other[:2] == system[:2]}
    below = LADDER[: LADDER.index(system.method)] if system.method in LADDER else []
    baselines = [rungs[method] for method in below if method in rungs][-1:]
    if system.regime and system.method not in PAPERS_STRATEGIES:
        # A new strategy meets the one listed before it, or, if it is the first, the first of the papers'.
        earlier = [key for key in rungs.values() if names.index(key) < names.index(name)]
        baselines += earlier[-1:] or [key for method, key in rungs.items() if method in PAPERS_STRATEGIES][:1]
    if not system.regime and system.method not in get_args(Baseline):
        baselines += [key for key, other in peers.items() if other.method == "consensus"]
    # The same system with each encoder that comes before its own.
    baselines += [key for key in names[: names.index(name)] if system.encoder and others[key][:3] == system[:3]]
    if system.method != "caption":
        baselines += [key for key, other in peers.items() if other.method == "copy"]
        baselines += [key for key, other in peers.items() if other.method == "caption"]
    return list(dict.fromkeys(baselines))


def with_holm(tests: pd.DataFrame, family: list[str]) -> pd.DataFrame:
    """Adds `p_holm` and `significant`. The rows that agree in the columns `family`, and have a `p`, are one family."""
    tested = tests.astype({"p": float}).dropna(subset="p")
    corrected = tested.groupby(family)["p"].transform(lambda own: holm(own.to_numpy())).reindex(tests.index)
    return tests.assign(p_holm=corrected, significant=corrected < ALPHA)


def holm(p_values: np.ndarray) -> np.ndarray:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return adjusted
