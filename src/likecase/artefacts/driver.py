"""Joins Snakemake to the plan: answers the rules' input functions, and tells it which jobs to run."""

import sys
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from snakemake.checkpoints import Checkpoint
from snakemake.io import ancient, report

from likecase.artefacts.frozen import frozen_plan
from likecase.artefacts.locks import take_results
from likecase.artefacts.record import RESULTS
from likecase.artefacts.run import Run
from likecase.artefacts.stages import Stage, read_stages
from likecase.config.load import resolve
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.core.home import HOME


class Driver:
    """It plans on first use, since Snakemake says what is asked for only after it has read the rules."""

    def __init__(self, workflow: Any, rules: Any, config: dict[str, Any]) -> None:
        self.workflow, self.config = workflow, config
        declared = {name: proxy.rule for name, proxy in rules._rules.items()}
        self.stages, self._pause = read_stages(declared), Checkpoint(declared["await_parents"], workflow.checkpoints)
        self.awaited: dict[str, list[str]] = {}
        """The files that each job of `await_parents` waits for."""
        self.failures: dict[str, str] = {}
        self._pauses, self._forced, self._said, self._until = 0, set[str](), set[str](), set[str]()
        for name, stage in self.stages.items():
            for role, need in stage.inputs.items():
                need.resolve = partial(self._remote if workflow.remote_exec else self._inputs, name, stage, role)

    @cached_property
    def run(self) -> Run:
        asked, dag = self.workflow.dag_settings, self.workflow.dag
        names = {stage.rule: name for name, stage in self.stages.items()}
        targets = [names.get(str(target), str(target)) for target in asked.targets]
        forced = [*asked.forcerun, *(names if asked.forceall else []), *(asked.targets if asked.forcetargets else [])]
        real = bool(self.workflow.executor_plugin) and not self.workflow.dryrun
        try:
            config = resolve(self.config)
            self._lock = take_results(RESULTS) if real else None
            run = Run(self.stages, config, real=real, walk=targets != ["fetch"], forced=map(str, forced))
        except (UserError, OSError) as error:
            sys.exit(f"Error: {error}")
        dag.forcerules -= {rule for rule in dag.forcerules if rule.name in names}
        self._force(run)
        if not dag.untilrules:
            self._announce(run, run.jobs_of(targets))
        return run

    def plots(self, _: Any) -> list[str]:
        """The pictures for `--report`. Which there are shows only once the jobs have run."""
        if self.workflow.remote_exec or self.workflow.executor_plugin:
            return []
        planner = self.run.planner
        jobs = (planner.plan.jobs[folder] for folder in planner.ancestry(self.run.jobs_of(["all"])))
        pictures = ((job, name) for job in jobs for name in job.files if name.endswith(".png") and "/" not in name)
        return [
            report(ancient(f"{RESULTS}/{j.folder}/{n}"), category="Plots", labels={"of": j.name, "plot": n})
            for j, n in pictures
        ]

    def _inputs(self, name: str, stage: Stage, role: str, wildcards: Any) -> list[str]:
        run = self.run
        try:
            if (pauses := len(self.workflow.checkpoints.created_output)) != self._pauses:
                run.replan()
                self._force(run)
                self._pauses = pauses
            planner = run.planner
            folder = planner.made.get(_output(stage, wildcards), "") if stage.script else name
            paths = planner.plan.inputs[folder][role] if folder else []
            asked = [folder] if stage.script and folder else [planner.made[path] for path in paths]
            if not stage.script and self._stops_early():
                asked = [job for job in planner.ancestry(asked) if planner.stage_of[job].rule in self._until]
                paths = [planner.plan.output(job) for job in asked]
            self._announce(run, asked)
            if run.real:
                run.admit(asked)
        except (UserError, OSError) as error:
            if not self.workflow.checkpoints.created_output:
                sys.exit(f"Error: {error}")
            # Other jobs are running by now. A job that fails lets them finish, where an exit would cancel them.
            self.failures["stop"], self.awaited["stop"] = f"\nError: {error}", []
            self._pause.get(pause="stop")
        if stage.publishes and stage.script and not folder:
            raise UserError(f"No experiment that this config runs makes {_output(stage, wildcards)}.")
        # A fixed path keeps its name whatever is planned, so its own job does the waiting.
        waiting = (job for job in asked if stage.script or not planner.stage_of[job].publishes)
        if run.real and (first := sorted({one for job in waiting for one in planner.waiting.get(job, [])})):
            self._wait_for([planner.plan.output(job) for job in first])
        return [ancient(path) for path in dict.fromkeys(paths)]

    def _wait_for(self, paths: list[str]) -> None:
        """Raises the exception by which Snakemake runs a checkpoint and then asks for the inputs again."""
        if self.workflow.dag.untilrules & {stage.rule for stage in self.stages.values() if stage.script}:
            sys.exit(f"Error: beside a file or a rule of your own, --until needs {paths[0]} first. Ask for that.")
        self.awaited[pause := digest([self.run.started, paths])[:12]] = paths
        self._pause.get(pause=pause)
        raise UserError(f"{paths[0]} was made, but is missing or damaged.")

    def _stops_early(self) -> bool:
        """Takes our rules over from `--until`, which cannot see the jobs that lie beyond a checkpoint."""
        ours = {stage.rule for stage in self.stages.values() if stage.script} & self.workflow.dag.untilrules
        targets = {stage.rule for stage in self.stages.values() if not stage.script}
        if {str(target) for target in self.workflow.dag_settings.targets} <= targets:
            self._until |= ours
            self.workflow.dag.untilrules -= ours
        return bool(self._until)

    def _force(self, run: Run) -> None:
        """Snakemake would take a file that exists for one that is current."""
        planner, dag = run.planner, self.workflow.dag
        pending = ((planner.stage_of[job], planner.plan.outputs[job].values()) for job in planner.pending)
        dag.forcefiles -= self._forced
        self._forced = {p for stage, paths in pending for p in paths if stage.publishes or Path(p).exists()}
        dag.forcefiles |= self._forced

    def _announce(self, run: Run, folders: list[str]) -> None:
        if self._pauses or not self.workflow.executor_plugin or self._said.issuperset(folders):
            return
        refusal = run.refusal(folders)
        if refusal and run.real:
            sys.exit(f"Error: {refusal}")
        if lines := [line for line in run.reasons(folders) if line not in self._said]:
            print("What will run, and why:", *lines, sep="\n  ", file=sys.stderr)
            print(f"A real run would stop here. {refusal}\n" if refusal else "", end="", file=sys.stderr)
        self._said |= {*lines, *run.planner.ancestry(folders)}

    def _remote(self, name: str, stage: Stage, role: str, wildcards: Any) -> list[str]:
        """On a compute node the answers come from the frozen plan, however the config was edited since."""
        plan = frozen_plan()
        folder = plan.folder_of_output().get(_output(stage, wildcards)) if stage.script else None
        return [ancient(path) for path in plan.inputs[folder][role]] if folder else []


def load_stages() -> dict[str, Stage]:
    """Reads the rules outside a run of Snakemake."""
    from snakemake.api import SnakemakeApi
    from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

    with SnakemakeApi(OutputSettings()) as api:
        settings = ConfigSettings(configfiles=[HOME / "config.yaml"])
        workflow = api.workflow(ResourceSettings(cores=1), settings, snakefile=HOME / "Snakefile")._workflow
        stages: dict[str, Stage] = workflow.globals["DRIVER"].stages
        return stages


def _output(stage: Stage, wildcards: Any) -> str:
    return next(iter(stage.outputs.values())).format_map(dict(wildcards.items()))
