"""Decides whether a job can reuse an artefact that is already there, and when the user must be asked."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from likecase.config.root import Config
from likecase.engine.artefacts.reasons import has_same_inputs, is_up_to_date
from likecase.engine.artefacts.record import RESULTS, Record, is_whole, lineage
from likecase.engine.planning.stages import Stage


class Stale(NamedTuple):
    """A costly artefact that is outdated, the job that would replace it, and the time at stake."""

    old: Record
    job: Record
    seconds: float
    other_cases: bool = False
    """Whether it is a cohort that now comes out different, so that the time is that of the work on its cases."""


class Decision(NamedTuple):
    reused: Record | None = None
    stale: Stale | None = None
    undecided: bool = False
    """Whether a costly artefact of another recipe will do, should the job's parents come out the same."""


class Existing:
    """The artefacts in the results folder, as one run sees them."""

    def __init__(self, records: Mapping[str, Record], config: Config, forced: Collection[str], started: str) -> None:
        """`forced` holds the rules and files that the user wants made again, and `started` is the run's own time."""
        self.records, self._answer, self._forced, self._started = records, config.stale, set(forced), started
        self._costly_seconds = 60 * config.compute.costly_minutes
        self.forced_jobs: set[str] = set()
        """The folders of the jobs that must run even if their artefact looks up to date."""
        self.by_recipe: dict[str, list[Record]] = defaultdict(list)
        self.by_task: dict[str, list[Record]] = defaultdict(list)
        for record in sorted(records.values(), key=lambda record: record.started, reverse=True):
            self.by_recipe[record.recipe].append(record)
            self.by_task[record.task].append(record)

    def decide(self, stage: Stage, job: Record, outputs: Collection[str]) -> Decision:
        """Reuses an up-to-date artefact of the job's recipe, or a costly one of the same task and inputs.

        A costly artefact that is outdated is reported as stale, and is reused only if the user has said `keep`.
        """
        candidates = self._usable(self.by_recipe[job.recipe], stage, job, outputs)
        if not (candidates or stage.publishes):
            # A new recipe upstream, such as a comment in a plug-in, often leaves a parent's files as they were.
            alike = [old for old in self.by_task[job.task] if self.is_costly(old) and has_same_inputs(old, job)]
            if alike and not all(job.contents.values()):
                return Decision(undecided=True)
            candidates = self._usable(alike, stage, job, outputs)
        current = next((old for old in candidates if is_up_to_date(old, job) or old.started >= self._started), None)
        if self._answer == "redo" or stage.publishes or not candidates:
            return Decision(current)
        if current:
            stale = self._cohort_in_use(current, candidates, job)
        else:
            stale = Stale(candidates[0], job, self._seconds(candidates[0])) if self.is_costly(candidates[0]) else None
        if not stale:
            return Decision(current)
        if is_up_to_date(stale.old, job):
            return Decision(stale.old)
        return Decision(stale.old if self._answer == "keep" else None, stale)

    def _usable(self, records: list[Record], stage: Stage, job: Record, outputs: Collection[str]) -> list[Record]:
        """Those of `records` that are whole and of the job's shard, with the one in the job's own folder first."""

        def files(old: Record) -> list[str]:
            return [path.replace(job.folder, old.folder) for path in outputs]

        usable = [
            old
            for old in sorted(records, key=lambda old: old.folder != job.folder)
            if old.folder.partition(old.fingerprint)[2] == job.folder.partition(job.fingerprint)[2]
            and is_whole(RESULTS, old)
            and all(Path(path).exists() for path in files(old))
        ]
        # A forced job may reuse only what this very run has made.
        if self._forced & {stage.rule, *(path for old in usable for path in files(old))}:
            self.forced_jobs.add(job.folder)
            usable = [old for old in usable if old.started >= self._started]
        # `--stale redo` cancels an earlier `--stale keep`.
        if self._answer == "redo" and any(old.kept for old in usable):
            self.forced_jobs.add(job.folder)
            usable = [old.model_copy(update={"kept": []}) for old in usable]
        return usable

    def _cohort_in_use(self, new: Record, candidates: list[Record], job: Record) -> Stale | None:
        """The cohort that costly work rests on, if other code now reads other cases from the same files.

        Other cases are a new recipe for all that follows, which would otherwise be made without asking.
        """
        same = {old.folder for old in candidates if old.parts.items() <= new.parts.items()}
        old = next((other for other in candidates if other.folder not in same), None)
        made = [record for record in self.records.values() if old and not record.published]
        if not old or any(parent.folder in same for record in made for parent in record.parents.values()):
            return None
        costly = (record for record in made if record.seconds * record.shards > self._costly_seconds)
        seconds = sum(record.seconds for record in costly if old.folder in lineage(self.records, [record.folder]))
        return Stale(old, job, seconds, other_cases=True) if seconds else None

    def is_costly(self, old: Record) -> bool:
        return self._seconds(old) * old.shards > self._costly_seconds

    def _seconds(self, old: Record) -> float:
        """The time that making it again would take. A job that found its features cached would now compute them."""
        cache = old.context.get("cache")
        alike = (r for r in self.records.values() if cache and (r.name, r.settings) == (old.name, old.settings))
        return max(record.seconds for record in (old, *alike))
