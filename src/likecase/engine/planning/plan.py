"""Walks the rules from the targets down, and gives each job its recipe, its fingerprint and its folder.

A job is *pending* if no existing artefact can be reused for it. A pending job *waits* if that depends on a parent that
is not made yet: a cohort, whose cases enter the recipe, or a parent that may come out the same as before. Such parents
are made first, and the run is then planned again.
"""

from collections.abc import Iterable

from likecase.cohort.parts import TRAINING_PARTS
from likecase.config.base import Weights
from likecase.config.strategies import PRIOR
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.engine.artefacts.models import split_models
from likecase.engine.artefacts.record import Parent, Record, lineage, recipe_of
from likecase.engine.planning.fingerprints import Toolchain, without_file_names
from likecase.engine.planning.frozen import Plan
from likecase.engine.planning.pins import pinned_checkpoint
from likecase.engine.planning.reuse import Existing, Stale
from likecase.engine.planning.scope import Scope
from likecase.engine.planning.stages import EACH_MODEL, PINNED, Need, Stage


class Planner:
    """One plan. Jobs are known by their folders, and the artefact that a job reuses takes its place."""

    def __init__(self, stages: dict[str, Stage], root: Scope, existing: Existing, toolchain: Toolchain) -> None:
        self._stages, self._root, self._existing, self._toolchain = stages, root, existing, toolchain
        self.plan = Plan()
        self.pending: set[str] = set()
        self.waiting: dict[str, set[str]] = {}
        """For each job that waits, the jobs to make first."""
        self.may_be_reused: set[str] = set()
        """The waiting jobs that have an artefact of their own recipe, and run only if a parent comes out different."""
        self.stale: dict[str, Stale] = {}
        self.stage_of: dict[str, Stage] = {}
        self._swept: dict[str, list[str]] = {}
        """For each job of a sweep, the `key=value` pairs that all of its points share."""
        self._for_scope: dict[tuple[str, Scope], list[Record]] = {}
        self._by_fingerprint: dict[str, Record] = {}
        # Renaming a data set or model in the config must not give one job a second folder.
        named = (parent.folder for record in existing.records.values() for parent in record.parents.values())
        self._folders = {folder.rpartition("-")[2]: folder for folder in (*named, *existing.records)}

        # Every target is planned, requested or not. `all_jobs_of` comes last, since it picks from the jobs of `all`.
        targets = {name: stage for name, stage in stages.items() if not stage.script}
        self.plan.inputs |= {name: self._inputs(stage, root, {})[1] for name, stage in targets.items()}
        self.job_of = self.plan.folder_of_output()
        """The job that makes each declared file."""
        everything = self.ancestry(self.jobs_of(["all"]))
        for name, stage in targets.items():
            for role, need in stage.inputs.items():
                jobs = (folder for folder in everything if need.every_job and self.plan.jobs[folder].rule in need.rules)
                self.plan.inputs[name][role] += [self.plan.output(folder) for folder in jobs]

    def jobs_of(self, targets: Iterable[str]) -> list[str]:
        """The jobs that these named targets or files request directly."""
        files = (paths for name in targets for paths in self.plan.inputs.get(name, {"": [name]}).values())
        return [self.job_of[path] for paths in files for path in paths if path in self.job_of]

    def ancestry(self, folders: Iterable[str]) -> list[str]:
        """These jobs and all that they need, parents first."""
        needed = lineage(self.plan.jobs, folders, through_pins=False)
        return [folder for folder in self.plan.jobs if folder in needed]

    def to_make(self, folders: Iterable[str]) -> list[str]:
        """What is pending among these jobs and all that they need, parents first."""
        return [folder for folder in self.ancestry(folders) if folder in self.pending]

    def label(self, folder: str) -> str:
        """What the user is shown for a job."""
        job = self.plan.jobs[folder]
        shard = [f"shard {job.context['shard'] + 1} of {job.shards}"] if job.shards > 1 else []
        details = ", ".join([*self._swept.get(folder, []), *shard])
        return f"{job.rule} {job.settings.get('to', job.name)}{f' ({details})' if details else ''}"

    def _inputs(
        self, stage: Stage, scope: Scope, models: dict[str, Weights]
    ) -> tuple[dict[str, Parent], dict[str, list[str]]]:
        """A job's parents by role, and its files by input. An input with several parents has roles `NAME:KEY`."""
        parents: dict[str, Parent] = {}
        files: dict[str, list[str]] = {name: [] for name in stage.inputs}
        for name, need in stage.inputs.items():
            if need.of == EACH_MODEL:
                scopes = {role: self._root.but(weights=weights) for role, weights in models.items()}
            elif isinstance(found := {} if need.every_job else scope.get(need.of), dict):
                scopes = {f"{name}:{key}": one for key, one in found.items()}
            else:
                scopes = {name: found}
            for role, inner in scopes.items():
                try:
                    made = self._parents(need, inner, role)
                    _refuse_training_on_scored(stage, inner, made.values())
                except UserError as error:
                    entered = inner.experiment and not scope.experiment
                    raise UserError(f"experiments.{inner.experiment}: {error}" if entered else str(error)) from error
                parents |= made
                files[name] += [self.plan.output(p.folder, need.output) for p in made.values() if not p.pinned]
        return parents, files

    def _parents(self, need: Need, scope: Scope, role: str) -> dict[str, Parent]:
        """Plans the first of an input's rules that applies, and returns the link to its job or to each shard."""
        if PINNED in need.rules and scope.pin:
            return {role: pinned_checkpoint(scope, self._existing.records)}
        stages = (self._stages[rule] for rule in need.rules if rule != PINNED and scope.get(need.when))
        stage = next((stage for stage in stages if scope.get(stage.only_if)), None)
        if stage is None:
            return {}
        if (stage.rule, scope) not in self._for_scope:
            self._for_scope[stage.rule, scope] = self._jobs(stage, scope)
        jobs = enumerate(self._for_scope[stage.rule, scope])
        return {f"{role}:{n}" if stage.shards else role: self._link(job, need.part, scope) for n, job in jobs}

    def _link(self, job: Record, part: str, scope: Scope) -> Parent:
        """How a child refers to this job: by a local model's files, by a part of a cohort, or else by its recipe."""
        content = "" if job.folder in self.pending else job.content
        if job.is_local_model:
            return Parent(folder=job.folder, key=scope.model.key, part="files", content=content)
        if not part:
            return Parent(folder=job.folder, key=job.recipe, content=content)
        if content and scope.split_name not in ("all", *job.notes["splits"]):
            raise UserError(
                f"no case of `{scope.dataset}` is in the split `{scope.split_name}`. Add patients, try another "
                f"`datasets.{scope.dataset}.seed`, or give a table a `split` column."
            )
        # A cohort that is still to be built is taken to come out as it did before. Its children wait for it anyway.
        built, part = job if content else next(iter(self._existing.by_recipe[job.recipe]), job), scope.fill(part)
        if content and part not in built.parts:
            needs = "It needs dates, from DICOM or a `date` in `columns`. " * (scope.field == PRIOR)
            raise UserError(
                f"the cohort of `{scope.dataset}` has no `{scope.field}`. {needs}If it was kept from an earlier "
                "release, add `--stale redo`."
            )
        return Parent(folder=job.folder, key=built.parts.get(part, job.recipe), part=part, content=content)

    def _jobs(self, stage: Stage, scope: Scope) -> list[Record]:
        """Plans a stage's one job for a scope, or its shards."""
        name = scope.fill(stage.name)
        settings, models = split_models(scope.values(stage.settings) | ({"to": name} if stage.publishes else {}))
        parents, files = self._inputs(stage, scope, models)
        recipe, tools = recipe_of(stage.script, settings, parents), self._toolchain.describe(stage, settings)
        whole = Record(
            rule=stage.script, name=name.replace("/", "."), recipe=recipe, settings=settings, parents=parents, **tools
        )
        # Which files a user's function opens shows only when it runs, so earlier runs of the same task are asked.
        whole.opened = scope.sources.hashes(path for old in self._existing.by_task[whole.task] for path in old.opened)
        above = {
            p.key if p.part else p.content if p.pinned else self.plan.jobs[p.folder].fingerprint
            for p in parents.values()
        }
        whole.fingerprint = digest([recipe, without_file_names(tools), sorted([*above, *whole.opened.values()])])[:12]
        context = scope.values(stage.context)
        if stage.cache:
            context["cache"] = self._toolchain.cache_folder(stage, settings, parents)
        jobs = []
        for suffix, shard in self._shards(stage, scope, recipe).items():
            if (end := whole.fingerprint + suffix) not in self._by_fingerprint:
                folder = self._folders.get(end, f"{stage.folder}/{whole.name}-{end}")
                job = whole.model_copy(update={"folder": folder, "context": context | shard})
                job = self._by_fingerprint[end] = self._reuse_or_schedule(stage, job, stage.files(folder, scope))
                self.plan.jobs[job.folder], self.plan.inputs[job.folder] = job, files
                self.plan.outputs[job.folder], self.stage_of[job.folder] = stage.files(job.folder, scope), stage
            jobs.append(self._by_fingerprint[end])
            if scope.point:
                own, folder = scope.point.name.split(","), jobs[-1].folder
                self._swept[folder] = [pair for pair in self._swept.get(folder, own) if pair in own]
        return jobs

    def _shards(self, stage: Stage, scope: Scope, recipe: str) -> dict[str, dict[str, int]]:
        """Lists a job's shards by their folders' suffix. A complete set keeps its size, whatever the config says."""
        if not stage.shards:
            return {"": {}}
        made = [(old.context["shards"], old.context["shard"]) for old in self._existing.by_recipe[recipe]]
        counts = [scope.get(stage.shards), *(count for count, _ in made)]
        count = next((n for n in counts if all((n, shard) in made for shard in range(n))), counts[0])
        return {f".{shard + 1}of{count}": {"shard": shard, "shards": count} for shard in range(count)}

    def _reuse_or_schedule(self, stage: Stage, job: Record, outputs: dict[str, str]) -> Record:
        """Returns the artefact that is reused for the job, or else the job, which is then pending."""
        reused, stale, undecided = self._existing.decide(stage, job, outputs.values())
        # A parent that is not made yet is waited for if it is a cohort, if it waits itself, or if reuse hangs on how
        # it comes out. A local model's files are known before it is fetched.
        unmade = (p.folder for p in job.parents.values() if p.folder in self.pending and p.part != "files")
        awaited = [f for f in unmade if reused or undecided or f in self.waiting or self.plan.jobs[f].is_cohort]
        if awaited:
            self.waiting[job.folder] = {first for folder in awaited for first in self.waiting.get(folder, [folder])}
        if reused and not awaited:
            job = reused.model_copy(update={"parents": job.parents})
        else:
            self.pending.add(job.folder)
            if reused:
                self.may_be_reused.add(job.folder)
        if stale:
            self.stale[job.folder] = stale
        return job


def _refuse_training_on_scored(stage: Stage, scope: Scope, parents: Iterable[Parent]) -> None:
    """Refuses at once what the leak check would refuse after hours of training."""
    learns = any(parent.part in TRAINING_PARTS for parent in parents)
    if learns and scope.queries == "all" and scope.dataset == scope.entry.dataset:
        raise UserError(
            f"`queries: all` scores the training cases too, so what the rule {stage.script} learns or checks would be "
            "fitted on the very reports that it is scored against. Use `queries: test`, or leave out what needs it."
        )
