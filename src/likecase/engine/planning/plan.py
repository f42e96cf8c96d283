"""Walks the rules from the targets down, and decides for each job whether an existing artefact serves.

A job is *pending* if none does. A pending job *waits* if that depends on a parent that is not made yet: a cohort,
whose content enters the recipe, or a parent that may come out the same as before. Such parents are made first, and
the run is then planned again.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from likecase.config.base import Weights
from likecase.core.errors import UserError
from likecase.core.hashing import digest
from likecase.engine.artefacts.code import INPUTS, SCRIPTS
from likecase.engine.artefacts.machine import shaping_libraries
from likecase.engine.artefacts.models import split_models, values_of
from likecase.engine.artefacts.reasons import stands
from likecase.engine.artefacts.record import RESULTS, Parent, Record, is_whole, lineage, recipe_of
from likecase.engine.planning.frozen import Plan
from likecase.engine.planning.pins import pinned_checkpoint
from likecase.engine.planning.scope import Scope
from likecase.engine.planning.stages import EACH_MODEL, PINNED, Need, Stage

if TYPE_CHECKING:
    from likecase.engine.planning.run import Run

# A record's hash for each file only says where a change lies. Moving code must leave a fingerprint as it is.
WITHOUT_FILE_NAMES = {"code": None}


class Stale(NamedTuple):
    """A costly artefact that no longer stands, the job that would replace it, and the time at stake."""

    old: Record
    job: Record
    seconds: float
    other_cases: bool
    """Whether it is a cohort that now comes out different, so that the time is that of the work on its cases."""


class Planner:
    def __init__(self, run: "Run") -> None:
        self.run, self.plan = run, Plan(started=run.started, shared=run.config.share_with == "group")
        self.pending: set[str] = set()
        self.waiting: dict[str, set[str]] = {}
        """For each job that waits, the jobs to make first."""
        self.may_stand: set[str] = set()
        """The waiting jobs that an artefact will serve for, unless a parent comes out different."""
        self.stale: dict[str, Stale] = {}
        self.stage_of: dict[str, Stage] = {}
        self.made: dict[str, str] = {}
        """The folder of the job that makes each declared file."""
        self._swept: dict[str, list[str]] = {}
        """For each job of a sweep, the `key=value` that all of its points share."""
        self._for_scope: dict[tuple[str, Scope], list[Record]] = {}
        self._decided: dict[str, Record] = {}
        self._by_recipe: dict[str, list[Record]] = defaultdict(list)
        for record in sorted(run.records.values(), key=lambda record: record.started, reverse=True):
            self._by_recipe[record.recipe].append(record)
        # Renaming a data set or model in the config must not give one job a second folder.
        named = (parent.folder for record in run.records.values() for parent in record.parents.values())
        self._folders = {folder.rpartition("-")[2]: folder for folder in (*named, *run.records)}
        self._plan_targets()

    def _plan_targets(self) -> None:
        """Plans every target, asked for or not. `all_jobs_of` comes last, since it picks from the jobs of `all`."""
        targets = {name: stage for name, stage in self.run.stages.items() if not stage.script}
        self.plan.inputs |= {name: self._inputs(stage, self.run.root, {})[1] for name, stage in targets.items()}
        self.made = self.plan.folder_of_output()
        everything = self.ancestry(self.made[path] for paths in self.plan.inputs["all"].values() for path in paths)
        for name, stage in targets.items():
            for role, need in stage.inputs.items():
                jobs = (folder for folder in everything if need.every_job and self.plan.jobs[folder].rule in need.rules)
                self.plan.inputs[name][role] += [self.plan.output(folder) for folder in jobs]

    def ancestry(self, folders: Iterable[str]) -> list[str]:
        """These jobs and all that they need, parents first."""
        needed = lineage(self.plan.jobs, folders, through_pins=False)
        return [folder for folder in self.plan.jobs if folder in needed]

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
            found = scope.get(need.of) if need.of != EACH_MODEL and not need.every_job else {}
            scopes = {f"{name}:{key}": one for key, one in found.items()} if isinstance(found, dict) else {name: found}
            if need.of == EACH_MODEL:
                scopes = {role: self.run.model_scope(weights.model_dump_json()) for role, weights in models.items()}
            for role, inner in scopes.items():
                try:
                    made = self._parents(need, inner, role)
                except UserError as error:
                    entered = inner.experiment and not scope.experiment
                    raise UserError(f"experiments.{inner.experiment}: {error}" if entered else str(error)) from error
                parents |= made
                files[name] += [self.plan.output(p.folder, need.output) for p in made.values() if not p.pinned]
        return parents, files

    def _parents(self, need: Need, scope: Scope, role: str) -> dict[str, Parent]:
        if PINNED in need.rules and scope.pin:
            return {role: pinned_checkpoint(scope, self.run.records)}
        stages = (self.run.stages[rule] for rule in need.rules if rule != PINNED and scope.get(need.when))
        stage = next((stage for stage in stages if scope.get(stage.only_if)), None)
        if stage is None:
            return {}
        if (stage.rule, scope) not in self._for_scope:
            self._for_scope[stage.rule, scope] = self._jobs(stage, scope)
        jobs = enumerate(self._for_scope[stage.rule, scope])
        return {f"{role}:{n}" if stage.shards else role: self._as_parent(job, need.part, scope) for n, job in jobs}

    def _as_parent(self, job: Record, part: str, scope: Scope) -> Parent:
        content = "" if job.folder in self.pending else job.content
        if "hashes" in job.settings:
            return Parent(folder=job.folder, key=scope.model.key, part="files", content=content)
        if not part:
            return Parent(folder=job.folder, key=job.recipe, content=content)
        if content and scope.split_name not in ("all", *job.notes["splits"]):
            raise UserError(
                f"no case of `{scope.dataset}` is in the split `{scope.split_name}`. Add patients, try another "
                f"`datasets.{scope.dataset}.seed`, or give a table a `split` column."
            )
        # A cohort that is still to be built is taken to come out as it did before. Its children wait for it anyway.
        built = job if content else next(iter(self._by_recipe[job.recipe]), None)
        part = scope.fill(part)
        digests = built.notes["digests"] if built else {}
        if content and part not in digests:
            raise UserError(f"the cohort of `{scope.dataset}` was kept from before it had fields. Add `--stale redo`.")
        return Parent(folder=job.folder, key=digests.get(part, job.recipe), part=part, content=content)

    def _jobs(self, stage: Stage, scope: Scope) -> list[Record]:
        """A stage's one job for a scope, or its shards."""
        if stage.fits and scope.whole:
            raise UserError(
                f"`queries: all` scores the training cases too, so {scope.fill(stage.fits)} would be fitted on the "
                "very reports that it is scored against. Use `queries: test`, or leave it out."
            )
        name = scope.fill(stage.name)
        settings, models = split_models(scope.values(stage.settings))
        settings |= {"to": name} if stage.publishes else {}
        parents, files = self._inputs(stage, scope, models)
        recipe = recipe_of(stage.script, settings, parents)
        on_gpu = stage.loads_model and (stage.given_gpu or self.run.has_gpu)
        starts = (f"{SCRIPTS}/{stage.script}.py:main", INPUTS) if stage.tracks_code else ()
        code = self._code(starts, settings, on_gpu)
        asked = sorted(values_of("precision", settings)) if stage.loads_model else []
        code["precision"] = "float32" if asked and not on_gpu else "+".join(asked)
        sources = {
            p.key if p.part else p.content if p.pinned else self.plan.jobs[p.folder].fingerprint
            for p in parents.values()
        }
        fingerprint = digest([recipe, code | WITHOUT_FILE_NAMES, sorted(sources)])[:12]
        context = scope.values(stage.context)
        if stage.cache:
            context["cache"] = self._cache_folder(stage, settings, parents, on_gpu)
        name = name.replace("/", ".")
        fields = code | {"rule": stage.script, "name": name, "settings": settings, "parents": parents, "recipe": recipe}
        jobs = []
        for suffix, shard in self._shards(stage, scope, recipe).items():
            if (end := fingerprint + suffix) not in self._decided:
                folder = self._folders.get(end, f"{stage.folder}/{name}-{end}")
                job = Record(**fields, folder=folder, fingerprint=fingerprint, context=context | shard)
                job = self._decided[end] = self._decide(stage, job, stage.files(folder, scope))
                self.plan.jobs[job.folder], self.plan.inputs[job.folder] = job, files
                self.plan.outputs[job.folder], self.stage_of[job.folder] = stage.files(job.folder, scope), stage
            jobs.append(self._decided[end])
            if scope.point:
                own, folder = scope.point.name.split(","), jobs[-1].folder
                self._swept[folder] = [pair for pair in self._swept.get(folder, own) if pair in own]
        return jobs

    def _cache_folder(self, stage: Stage, settings: dict[str, Any], parents: dict[str, Parent], on_gpu: bool) -> str:
        """Where a tower's features lie, for all jobs that compute them alike."""
        tower, *computing = stage.cache
        keys = {role: parent.key for role, parent in parents.items() if role.startswith((tower, "trained"))}
        code = self._code(tuple(computing), settings[tower], on_gpu) | WITHOUT_FILE_NAMES
        return f"cache/features/{digest([settings[tower], keys, code])[:12]}"

    def _code(self, starts: tuple[str, ...], settings: Any, on_gpu: bool) -> dict[str, Any]:
        """A record's fields for the code that `starts` reach, and for any function of ours that the settings name."""
        ours = sorted(name.split(":") for name in values_of("function", settings) if ".py:" not in name)
        starts += tuple(f"{module.partition('.')[2].replace('.', '/')}.py:{name}" for module, name in ours)
        hashed = self.run.code.hashed(starts, frozenset(values_of("kind", settings)), on_gpu)
        libraries = self.run.versions(tuple(shaping_libraries(hashed.imported)))
        return {"code": hashed.files, "code_digest": hashed.digest if starts else "", "libraries": libraries}

    def _shards(self, stage: Stage, scope: Scope, recipe: str) -> dict[str, dict[str, int]]:
        """Lists a job's shards by their folders' suffix. A complete set keeps its size, whatever the config says."""
        if not stage.shards:
            return {"": {}}
        made = [(old.context["shards"], old.context["shard"]) for old in self._by_recipe[recipe]]
        counts = [scope.get(stage.shards), *(count for count, _ in made)]
        count = next((n for n in counts if all((n, shard) in made for shard in range(n))), counts[0])
        return {f".{shard + 1}of{count}": {"shard": shard, "shards": count} for shard in range(count)}

    def _decide(self, stage: Stage, job: Record, outputs: dict[str, str]) -> Record:
        """Returns the artefact that serves for the job, or else the job, which is then pending."""
        serving, stale = self._choose(stage, job, self._twins(stage, job, outputs))
        if waits := self._awaited(job, serving):
            self.waiting[job.folder] = waits
        if serving and not waits:
            chosen = serving.model_copy(update={"parents": job.parents})
        else:
            chosen = job
            self.pending.add(job.folder)
            if serving:
                self.may_stand.add(job.folder)
        if stale:
            self.stale[chosen.folder] = stale
        return chosen

    def _twins(self, stage: Stage, job: Record, outputs: dict[str, str]) -> list[Record]:
        """The whole artefacts of the job's recipe and shard: the one in its own folder, and then the newest first.

        If the user forces the job, or takes a keep back, they are offered accordingly and the job is marked as forced.
        """

        def files(old: Record) -> list[str]:
            return [path.replace(job.folder, old.folder) for path in outputs.values()]

        twins = [
            old
            for old in sorted(self._by_recipe[job.recipe], key=lambda old: old.folder != job.folder)
            if old.folder.partition(old.fingerprint)[2] == job.folder.partition(job.fingerprint)[2]
            and is_whole(RESULTS, old)
            and all(Path(path).exists() for path in files(old))
        ]
        if self.run.forced & {stage.rule, *(path for old in twins for path in files(old))}:
            self.plan.forced.add(job.folder)
            twins = [old for old in twins if old.started >= self.run.started]
        if self.run.config.stale == "redo" and any(old.kept for old in twins):
            self.plan.forced.add(job.folder)
            twins = [old.model_copy(update={"kept": []}) for old in twins]
        return twins

    def _choose(self, stage: Stage, job: Record, twins: list[Record]) -> tuple[Record | None, Stale | None]:
        """The twin that serves for the job, if any, and the costly one that the user must keep or redo, if any."""
        config = self.run.config
        standing = next((old for old in twins if stands(old, job) or old.started >= self.run.started), None)
        if config.stale == "redo" or stage.publishes or not twins:
            return standing, None
        if not standing:
            old, seconds = twins[0], self._seconds(twins[0])
        elif in_use := self._other_cases(standing, twins):
            old, seconds = in_use
            if stands(old, job):
                return old, None
        else:
            return standing, None
        if seconds * job.shards <= 60 * config.compute.costly_minutes:
            return None, None
        return old if config.stale == "keep" else None, Stale(old, job, seconds, other_cases=bool(standing))

    def _awaited(self, job: Record, serving: Record | None) -> set[str]:
        """The jobs to make before this one can be decided.

        An unmade parent matters if a part of it enters the recipe, if it waits itself, or if an artefact serves as
        long as it comes out the same. A local model's files are known before it is fetched.
        """
        unmade = (p for p in job.parents.values() if p.folder in self.pending and p.part != "files")
        awaited = (p.folder for p in unmade if p.part or p.folder in self.waiting or serving)
        return {first for folder in awaited for first in self.waiting.get(folder, [folder])}

    def _other_cases(self, new: Record, twins: list[Record]) -> tuple[Record, float] | None:
        """The cohort in use, if other code now reads other cases from the same files and costly work rests on it.

        Other cases are a new recipe for all that follows, which would be made without asking.
        """
        same = {
            twin.folder
            for twin in twins
            if twin.notes.get("digests", {}).items() <= new.notes.get("digests", {}).items()
        }
        old = next((twin for twin in twins if twin.folder not in same), None)
        made = [record for record in self.run.records.values() if old and not record.published]
        if not old or any(parent.folder in same for record in made for parent in record.parents.values()):
            return None
        limit = 60 * self.run.config.compute.costly_minutes
        costly = (record for record in made if record.seconds * record.shards > limit)
        seconds = sum(r.seconds for r in costly if old.folder in lineage(self.run.records, [r.folder]))
        return (old, seconds) if seconds else None

    def _seconds(self, old: Record) -> float:
        """The time that making it again would take. A job that found its features cached would now compute them."""
        cache = old.context.get("cache")
        alike = (r for r in self.run.records.values() if cache and (r.name, r.settings) == (old.name, old.settings))
        return max(record.seconds for record in (old, *alike))
