"""The words that `rules/` declares the graph with, and a rule as the planner reads it.

A string such as `"retrieval.k"` or `"archive.tower"` is an attribute path on the job's `Scope`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

EACH_MODEL = "each model in the settings"
PINNED = "pinned"
SCRIPT = re.compile(r"workflow/scripts/(\w+)\.py")
# Snakemake hands `{name}` back as `{name,PATTERN}`.
CONSTRAINED_WILDCARD = re.compile(r"\{(\w+),(?:[^{}]|\{\d+\})*\}")


@dataclass(eq=False)
class Need:
    """One named input. Snakemake calls it with a job's wildcards, and gets the files that the plan chose."""

    rules: list[str]
    output: str
    of: str = ""
    when: str = ""
    part: str = ""
    every_job: bool = False
    resolve: Callable[[Any], list[str]] = field(init=False, repr=False)

    def __call__(self, wildcards: Any) -> list[str]:
        return self.resolve(wildcards)


def made_by(rules: str, output: str = "", *, of: str = "", when: str = "", part: str = "") -> Need:
    """The named output of the first of `rules` that applies. If none does, or `when` is false, there is no input.

    `of` leads to the scope that the input is made for, or to several by name. `part` is one of `cohort/parts.py`.
    """
    return Need(rules.split(" or "), output, of, when, part)


def all_jobs_of(rules: str) -> Need:
    """A target's input: the jobs of `rules` that the default target needs."""
    return Need(rules.split(", "), "", every_job=True)


@dataclass
class Stage:
    """A rule's `params:`, which the rules spell `artefact(...)`, and then the rest of its declaration."""

    name: str = ""
    """A template for the start of its artefacts' folder names."""
    settings: Sequence[str] = ()
    """What its result depends on, each as `PATH`, as `KEY=PATH`, or as `**PATH` for a whole mapping."""
    only_if: str = ""
    """The condition under which the rule applies."""
    fits: str = ""
    """What it fits on the training reports, which rules out scoring those."""
    context: Sequence[str] = ()
    """What the script needs but cannot change its result, spelt as `settings` are."""
    shards: str = ""
    cache: Sequence[str] = ()
    """The setting that holds a frozen tower, then the definitions that compute its features."""
    tracks_code: bool = True

    rule: str = ""
    """Its name in Snakemake, which a `module` may have prefixed."""
    script: str = ""
    inputs: dict[str, Need] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    loads_model: bool = False
    given_gpu: bool = False

    @property
    def publishes(self) -> bool:
        return not any("{fingerprint}" in path for path in self.outputs.values())

    @property
    def folder(self) -> str:
        """Where its artefacts lie under the results folder. A job that publishes leaves only its record there."""
        first = next(iter(self.outputs.values()))
        return "published" if self.publishes else first.removeprefix("results/").partition("/{name}")[0]

    def files(self, folder: str, scope: Any) -> dict[str, str]:
        """The outputs of the job in `folder`."""
        if self.publishes:
            return {name: scope.fill(path) for name, path in self.outputs.items()}
        return {name: f"results/{folder}{path.partition('{fingerprint}')[2]}" for name, path in self.outputs.items()}


def read_stages(rules: dict[str, Any]) -> dict[str, Stage]:
    """The Snakemake rules that are declared in these words. A target is a stage without a script."""
    stages = {}
    for name, rule in rules.items():
        stage = next((param for param in rule.params if isinstance(param, Stage)), Stage())
        given = ((role, getattr(item, "_file", item)) for role, item in rule.input.items())
        stage.inputs = {role: need for role, need in given if isinstance(need, Need)}
        stage.rule = rule.name
        stage.outputs = {key: CONSTRAINED_WILDCARD.sub(r"{\1}", path) for key, path in rule.output.items()}
        stage.script = "".join(SCRIPT.findall(rule.shellcmd or ""))
        stage.loads_model = "accelerator" in rule.resources
        stage.given_gpu = "gpu" in rule.resources or "gres" in rule.resources
        if stage.name or stage.inputs:
            stages[name] = stage
    return stages
