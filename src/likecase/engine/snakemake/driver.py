"""Joins Snakemake to the plan: answers the rules' input functions, and tells it which jobs to run."""

import atexit
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from snakemake.checkpoints import Checkpoint
from snakemake.io import ancient, report
from snakemake.logging import logger

from likecase.config.load import resolve
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.core.home import HOME
from likecase.engine.artefacts.locks import take_results
from likecase.engine.artefacts.record import RESULTS
from likecase.engine.jobs.gpus import gpus_in, share_gpus
from likecase.engine.planning.configs import remember_config
from likecase.engine.planning.frozen import frozen_plan
from likecase.engine.planning.plan import Planner
from likecase.engine.planning.run import Run
from likecase.engine.planning.stages import Stage, read_stages
from likecase.engine.progress.cost import Estimator
from likecase.engine.progress.monitor import DISPLAY, Monitor

MOST_THREADS = 16
DEFAULT_JOBS_PER_SECOND = 100
"""Snakemake's own limit."""


class Driver:
    """Serves one run. It plans on first use, since Snakemake says what is asked for only after reading the rules."""

    def __init__(self, workflow: Any, rules: Any, config: dict[str, Any]) -> None:
        self.workflow, self.config = workflow, config
        declared = {name: proxy.rule for name, proxy in rules._rules.items()}
        self.stages, self._pause = read_stages(declared), Checkpoint(declared["await_parents"], workflow.checkpoints)
        self.awaited: dict[str, list[str]] = {}
        """The files that each job of `await_parents` waits for."""
        self.failures: dict[str, str] = {}
        self._pauses = 0
        """How many checkpoints had finished when the run was last planned."""
        self._forced: set[str] = set()
        self._until: set[str] = set()
        self._announced: set[str] = set()
        """The jobs that the user has been told of."""
        self._printed: set[str] = set()
        self._display, self._gpus = DISPLAY.get(), {rule.name: _gpus(rule) for rule in declared.values() if _gpus(rule)}
        self._estimator: Estimator | None = None
        self._monitor: Monitor | None = None
        self._cost: list[str] = []
        for name, stage in self.stages.items():
            for role, need in stage.inputs.items():
                if workflow.remote_exec:
                    need.resolve = partial(_frozen_inputs, stage, role)
                elif stage.script:
                    need.resolve = partial(self._job_inputs, stage, role)
                else:
                    need.resolve = partial(self._target_inputs, name, role)

    @cached_property
    def run(self) -> Run:
        asked, dag, persistence = self.workflow.dag_settings, self.workflow.dag, self.workflow.persistence
        names = {stage.rule: name for name, stage in self.stages.items()}
        self._targets = [
            names.get(target, target) for target in map(str, asked.targets or [self.workflow.default_target])
        ]
        forced = [*asked.forcerun, *(names if asked.forceall else []), *(asked.targets if asked.forcetargets else [])]
        real = bool(self.workflow.executor_plugin) and not self.workflow.dryrun
        try:
            config = resolve(self.config)
            self._lock = take_results(RESULTS) if real else None
            if real:
                self._monitor = Monitor(self._display, on_cluster=self.workflow.non_local_exec)
                logger.addFilter(self._monitor)
            run = Run(self.stages, config, real=real, walk=self._targets != ["fetch"], forced=map(str, forced))
        except (UserError, OSError) as error:
            sys.exit(f"Error: {error}")
        self._prepare_executor(run)
        # The plan alone says which of our jobs run. Snakemake's own triggers would start finished ones.
        dag.forcerules -= {rule for rule in dag.forcerules if rule.name in names}
        noted = persistence.record_format_version
        persistence.record_format_version = lambda path: None if path in run.planner.made else noted(path)
        if self.workflow.dryrun:
            # After Snakemake's list of jobs, where it is seen.
            atexit.register(lambda: _say(self._cost))
        if not dag.untilrules:
            self._announce(run, run.jobs_of(self._targets))
        self._take_up(run)
        if real:
            remember_config(None, [Path(file) for file in self.workflow.configfiles], config)
        return run

    def _prepare_executor(self, run: Run) -> None:
        plugin = self.workflow.executor_plugin
        if plugin and not self.workflow.non_local_exec:
            self._gpus = share_gpus(self.workflow, self.stages.values()) | self._gpus
            _drop_default_rate_limit(self.workflow.scheduling_settings)
        elif self._monitor and plugin.name == "slurm":
            from likecase.engine.snakemake.slurm import Executor

            if not shutil.which("squeue"):
                sys.exit("Error: this machine has no SLURM commands. Submit from a login node, or drop `--profile`.")
            plugin.executor = Executor.serving(run, self._monitor)

    def _job_inputs(self, stage: Stage, role: str, wildcards: Any) -> list[str]:
        """The files behind one named input of the job that Snakemake knows by these wildcards."""
        planner, output = self._current_planner(), _output(stage, wildcards)
        if folder := planner.made.get(output):
            self._admit([folder])
            self._await_parents([folder])
            finished, unmade = self._links(planner.plan.inputs[folder][role])
            return [*finished, *(unmade if folder in planner.pending else [])]
        if not stage.publishes:
            return []
        message = f"No experiment that this config runs makes {output}."
        # An exception lets Snakemake try a user's own rule for that path.
        alone = Path(self.workflow.main_snakefile).resolve() == HOME / "Snakefile"
        raise SystemExit(f"Error: {message}") if alone else UserError(message)

    def _target_inputs(self, name: str, role: str, wildcards: Any) -> list[str]:
        """The files behind one named input of a target, such as `all`."""
        planner = self._current_planner()
        paths = planner.plan.inputs[name][role]
        asked = [planner.made[path] for path in paths]
        if self._stops_early():
            asked = [job for job in planner.ancestry(asked) if planner.stage_of[job].rule in self._until]
            paths = [planner.plan.output(job) for job in asked]
        self._admit(asked)
        # A fixed path keeps its name whatever is planned, so its own job does the waiting.
        self._await_parents([job for job in asked if not planner.stage_of[job].publishes])
        finished, unmade = self._links(paths)
        return [*finished, *unmade, *([] if self.workflow.executor_plugin else self._reported(asked))]

    def _links(self, paths: list[str]) -> tuple[list[str], list[str]]:
        """These files in two lists: those of finished jobs, marked ancient, and those still to be made.

        Snakemake runs a job that lies below a running one only if their link is not ancient.
        """
        planner = self.run.planner
        unmade = {path for path in paths if planner.made[path] in planner.pending}
        return [ancient(path) for path in dict.fromkeys(paths) if path not in unmade], sorted(unmade)

    def _current_planner(self) -> Planner:
        """The run's planner, which is a new one if a checkpoint has finished since the last call."""
        run = self.run
        if (pauses := len(self.workflow.checkpoints.created_output)) != self._pauses:
            with self._stopping_on_error():
                run.replan()
                self._take_up(run)
            self._pauses = pauses
        return run.planner

    def _admit(self, folders: list[str]) -> None:
        """Tells the user of these jobs and, in a real run, readies them."""
        with self._stopping_on_error():
            self._announce(self.run, folders)
            if self.run.real:
                self.run.admit(folders)
                self._expect(self.run, folders)

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            if not self.workflow.checkpoints.created_output:
                sys.exit(f"Error: {error}")
            # Other jobs are running by now. A job that fails lets them finish, where an exit would cancel them.
            self.failures["stop"], self.awaited["stop"] = f"\nError: {error}", []
            self._pause.get(pause="stop")
            raise

    def _reported(self, folders: list[str]) -> Iterator[str]:
        """The current tables and plots, for `--report`. Which there are shows only once the jobs have run."""
        for job in map(self.run.planner.plan.jobs.__getitem__, self.run.planner.ancestry(folders)):
            pictures = (f"{job.folder}/{name}" for name in job.files if name.endswith(".png") and "/" not in name)
            tables = (name for name in job.published if name.endswith(".csv") and "left_out" not in name)
            for path in (*pictures, *tables):
                category = "Plots" if path.endswith(".png") else "Tables"
                labels = {"of": job.name, "file": Path(path).name}
                yield report(ancient(f"{RESULTS}/{path}"), category=category, labels=labels)

    def _await_parents(self, folders: list[str]) -> None:
        """If these jobs wait, raises the exception by which Snakemake runs a checkpoint and then asks again."""
        planner = self.run.planner
        first = sorted({parent for folder in folders for parent in planner.waiting.get(folder, [])})
        if not (first and self.run.real):
            return
        paths = [planner.plan.output(folder) for folder in first]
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

    def _take_up(self, run: Run) -> None:
        """Acts on a new plan."""
        self._withdraw(run)
        self._force(run)
        self._expect(run, [] if self.workflow.dag.untilrules or self._until else run.jobs_of(self._targets))

    def _expect(self, run: Run, folders: list[str]) -> None:
        if self._monitor:
            self._monitor.expect(self._estimates(run), folders)

    def _estimates(self, run: Run) -> Estimator:
        if not self._estimator or self._estimator.planner is not run.planner:
            asked = self.workflow.resource_settings
            self._estimator = Estimator(run, min(asked.cores or 1, asked.max_threads or MOST_THREADS), self._gpus)
        return self._estimator

    def _withdraw(self, run: Run) -> None:
        """Takes outdated results from their fixed paths, but for those that this run is sure to replace."""
        if not run.real or self._targets == ["fetch"]:
            return
        asked = self.workflow.dag_settings
        # Which fixed paths a user's own rule needs is not known yet, so it is taken to need them all.
        targets = self._targets if all(run.jobs_of([target]) for target in self._targets) else ["all"]
        run.withdraw_outdated([] if asked.until or asked.omit_from else targets)

    def _force(self, run: Run) -> None:
        """Marks the pending jobs' files, since Snakemake would take a file that exists for one that is current."""
        dag = self.workflow.dag
        planner = run.planner
        pending = ((planner.stage_of[job], planner.plan.outputs[job].values()) for job in planner.pending)
        dag.forcefiles -= self._forced
        self._forced = {p for stage, paths in pending for p in paths if stage.publishes or Path(p).exists()}
        dag.forcefiles |= self._forced

    def _announce(self, run: Run, folders: list[str]) -> None:
        if self._pauses or not self.workflow.executor_plugin or self._announced.issuperset(folders):
            return
        # Which fixed paths a user's rule needs shows only one by one, so a refusal then covers them all.
        whole = run.jobs_of(["all"]) if not run.jobs_of(self._targets) else []
        refusal = run.refusal(folders) and run.refusal([*folders, *whole])
        if refusal and run.real:
            sys.exit(f"Error: {refusal}")
        reasons = run.reasons(folders)
        self._announced.update(run.planner.ancestry(folders))
        self._cost = self._estimates(run).describe(self._announced, by_rule=not run.real)
        if self._display:
            self._display.show_plan(reasons, self._cost)
        if self._display or not reasons:
            return
        lines = ["What will run, and why:", *(f"  {line}" for line in reasons)]
        lines += [f"A real run would stop. {refusal}"] if refusal else []
        _say(line for line in lines if line not in self._printed)
        self._printed.update(lines)


def _frozen_inputs(stage: Stage, role: str, wildcards: Any) -> list[str]:
    """On a compute node the answers come from the frozen plan, however the config was edited since."""
    plan = frozen_plan()
    folder = plan.folder_of_output().get(_output(stage, wildcards)) if stage.script else None
    return [ancient(path) for path in plan.inputs[folder][role]] if folder else []


@cache
def load_stages() -> dict[str, Stage]:
    """Reads the rules outside a run of Snakemake."""
    from snakemake.api import SnakemakeApi
    from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

    with SnakemakeApi(OutputSettings()) as api:
        settings = ConfigSettings(configfiles=[HOME / "config.yaml"])
        workflow = api.workflow(ResourceSettings(cores=1), settings, snakefile=HOME / "Snakefile")._workflow
        stages: dict[str, Stage] = workflow.globals["DRIVER"].stages
        return stages


def _gpus(rule: Any) -> int:
    return gpus_in({key: rule.resources[key].raw for key in ("gpu", "gres") if key in rule.resources})


def _output(stage: Stage, wildcards: Any) -> str:
    return next(iter(stage.outputs.values())).format_map(dict(wildcards.items()))


def _say(lines: Iterable[str]) -> None:
    sys.stderr.writelines(f"{line}\n" for line in lines)


def _drop_default_rate_limit(settings: Any) -> None:
    """One machine never meets it, and under a limit each finished job leaves a timer that wakes the scheduler."""
    limit = settings.max_jobs_per_timespan
    if limit and limit.max_jobs / limit.timespan >= DEFAULT_JOBS_PER_SECOND:
        settings.max_jobs_per_timespan = None
