"""Checks every name in the rules' strings as the Snakefile loads, and not when some config first reaches it."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache, cached_property
from inspect import getmembers
from typing import Any, get_args, get_type_hints

from likecase.cohort.parts import PARTS
from likecase.config.experiment import Experiment
from likecase.core.errors import UserError
from likecase.core.home import HOME
from likecase.engine.artefacts.record import FIXED, NOT_ARTEFACTS
from likecase.engine.planning.scope import PLACEHOLDER, Scope, steps_of
from likecase.engine.planning.stages import EACH_MODEL, PINNED, Stage


def check_spelling(stages: dict[str, Stage]) -> None:
    scripts = [path.stem for path in (HOME / "workflow/scripts").glob("*.py")]
    scopes = [name for name, kind in _attributes(Scope).items() if _attributes(kind) == _attributes(Scope)]
    for name, stage in stages.items():
        if isinstance(stage.settings, str) or isinstance(stage.context, str):
            raise UserError(f"In the rule {name}, `settings` and `context` each take a list.")
        if stage.script:
            _require(name, "script", stage.script, scripts)
            _check_outputs(name, stage, stages)
        for need in stage.inputs.values():
            for rule in (rule for rule in need.rules if rule != PINNED):
                _require(name, "rule", rule, stages)
                if need.output:
                    _require(name, f"output of {rule} called", need.output, stages[rule].outputs)
            if (part := need.part.partition(" ")[0]) and not PLACEHOLDER.fullmatch(part):
                _require(name, "part", part, PARTS)
            for step in steps_of(need.of.replace(EACH_MODEL, "")):
                _require(name, "scope", step, scopes)
        for path in _paths(stage):
            known = _attributes(Experiment) | _attributes(Scope)
            for step in steps_of(path):
                _require(name, f"setting (in `{path}`) called", step, known)
                known = _attributes(known[step])


def _check_outputs(name: str, stage: Stage, stages: dict[str, Stage]) -> None:
    """Refuses outputs that the planner would not find again, or that another rule would withdraw."""
    if stage.publishes:
        shape = f"results/{stage.name}/FILE, under one of `FIXED`, in a folder that no other rule publishes to"
        shared = sum(other.publishes and other.name == stage.name for other in stages.values()) > 1
        fits = not shared and stage.name.partition("/")[0] in FIXED
        fits &= all(path.startswith(f"results/{stage.name}") for path in stage.outputs.values())
    else:
        shape = f"results/KIND/{{name}}-{{fingerprint}}/FILE, where KIND is none of {', '.join(NOT_ARTEFACTS)}"
        start = f"results/{stage.folder}/{{name}}-{{fingerprint}}/"
        fits = stage.folder.partition("/")[0] not in NOT_ARTEFACTS
        fits &= all(path.startswith(start) for path in stage.outputs.values())
    if not fits:
        raise UserError(f"In the rule {name}, each output must be {shape}.")


def _paths(stage: Stage) -> Iterator[str]:
    """Yields each path of attributes that the rule names."""
    yield from (stage.only_if, stage.shards)
    yield from (spelt.removeprefix("**").rpartition("=")[2] for spelt in (*stage.settings, *stage.context))
    templates = [stage.name, *(stage.outputs.values() if stage.publishes else ())]
    for need in stage.inputs.values():
        yield need.when
        templates.append(need.part)
    yield from PLACEHOLDER.findall(" ".join(templates))


def _require(rule: str, what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        hint = "".join(f" Did you mean `{near}`?" for near in get_close_matches(name, known, n=1, cutoff=0.4))
        raise UserError(f"In the rule {rule}, there is no {what} `{name}`.{hint}")


@cache
def _attributes(kind: Any) -> dict[str, Any]:
    """The type of each attribute, by its name. A union has those of all its members, and a dict those of its values."""
    if inner := get_args(kind):
        return {name: own for member in inner for name, own in _attributes(member).items()}
    if not getattr(kind, "__module__", "").startswith("likecase."):
        return {}
    properties = getmembers(kind, lambda member: isinstance(member, property | cached_property))
    getters = {name: getattr(member, "fget", None) or member.func for name, member in properties}
    returned = {name: get_type_hints(get).get("return") for name, get in getters.items() if not name.startswith("_")}
    return returned | get_type_hints(kind)
