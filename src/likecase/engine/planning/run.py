"""One invocation of the workflow: its plan, what it keeps or refuses, and the frozen copy that its jobs read."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import yaml

from likecase.config.base import Weights
from likecase.config.root import Config
from likecase.core.errors import UserError
from likecase.core.files import atomic_write, read_json, restrict, write_json
from likecase.core.hashing import digest
from likecase.engine.artefacts.code import Code
from likecase.engine.artefacts.history import start_history
from likecase.engine.artefacts.machine import has_gpu, installed
from likecase.engine.artefacts.publish import experiment_of, from_replaced_cases, withdraw
from likecase.engine.artefacts.reasons import changes, explain
from likecase.engine.artefacts.record import RESULTS, Kept, Record, all_records, let_group_read, now
from likecase.engine.artefacts.upgrade import upgrade
from likecase.engine.planning.frozen import CODE_VARIABLE, RUN_VARIABLE
from likecase.engine.planning.plan import Planner
from likecase.engine.planning.scope import Scope
from likecase.engine.planning.sources import Sources
from likecase.engine.planning.stages import Stage

OTHER_CASES = "its cases come out different, and costly work rests on them"


class Run:
    def __init__(
        self,
        stages: dict[str, Stage],
        config: Config,
        *,
        real: bool,
        walk: bool = True,
        forced: Iterable[str] = (),
        sources: Sources | None = None,
    ) -> None:
        """The caller of a `real` run holds the lock of the results folder. Any other run writes nothing.

        Runs of one config may share their `sources`, so that raw files are walked once.
        """
        self.stages, self.config, self.real, self.forced = stages, config, real, set(forced)
        # Snakemake copies a published file into its own folder while the file is replaced.
        for folder in (RESULTS, Path(".snakemake")) if real else ():
            restrict(folder, group=config.share_with == "group")
        if real and config.share_with == "group":
            let_group_read()
        self.started, self.code, self.has_gpu, self.versions = now(), Code(), has_gpu(), cache(installed)
        self.records = upgrade(RESULTS, all_records(RESULTS), write=real)
        if real:
            start_history(RESULTS, self.records)
        self.root = Scope(self.config, sources or Sources(self.records.values(), walk, write=real))
        self.model_scope = cache(lambda described: self.root.but(weights=Weights.model_validate_json(described)))
        hashes = RESULTS / "cache/code" / f"{self.code.identity}.json"
        known = read_json(hashes) if hashes.exists() else {}
        self.code.definitions |= known
        self.planner, self._frozen = Planner(self), False
        if real and len(self.code.definitions) > len(known):
            write_json(hashes, self.code.definitions)

    def replan(self) -> None:
        """Plans again, now that more is made."""
        self.records = all_records(RESULTS)
        self.planner, self._frozen = Planner(self), False

    def jobs_of(self, targets: Iterable[str]) -> list[str]:
        """The jobs that these named targets or files ask for directly."""
        inputs, made = self.planner.plan.inputs, self.planner.made
        paths = (path for name in targets for files in inputs.get(name, {"": [name]}).values() for path in files)
        return [made[path] for path in paths if path in made]

    def reasons(self, folders: Iterable[str]) -> list[str]:
        planner = self.planner
        pending = (planner.plan.jobs[folder] for folder in planner.ancestry(folders) if folder in planner.pending)
        return explain(pending, self.records.values(), planner.plan.forced, planner.may_stand)

    def refusal(self, folders: Iterable[str]) -> str:
        """What to tell the user if these jobs would make costly artefacts again unasked."""
        stale = [self.planner.stale[f] for f in self.planner.ancestry(folders) if f in self.planner.stale]
        if not stale or self.config.stale != "ask":
            return ""
        lines = []
        for old, job, seconds, other_cases in stale:
            why = [*changes(old, job), *([OTHER_CASES] if other_cases else [])]
            lines.append(f"  {RESULTS / old.folder} ({seconds / 3600:.2f} h): {'; '.join(why)}")
        return "\n".join(
            [
                "These costly artefacts have the settings and data that are asked for, but were made with other code:",
                *lines,
                f"Making them again would take about {sum(one.seconds for one in stale) / 3600:.2f} hours. "
                "Add `--stale redo` to do so, or `--stale keep` to accept them as they are.",
            ]
        )

    def admit(self, folders: list[str]) -> None:
        """Readies these jobs to run: records what is kept, and freezes the plan. Raises if one may not run unasked."""
        if refusal := self.refusal(folders):
            raise UserError(refusal)
        needed = self.planner.ancestry(folders)
        for folder in needed:
            if folder in self.planner.stale and folder not in self.planner.pending:
                old, job, *_ = self.planner.stale.pop(folder)
                accepted = job.model_dump(include={"code_digest", "libraries", "precision"})
                old.kept.append(Kept(when=now(), changes=list(changes(old, job)), contents=job.contents, **accepted))
                old.write(RESULTS / folder)
        if not self._frozen and self.planner.pending.intersection(needed):
            self._freeze()

    def withdraw_outdated(self, targets: list[str]) -> None:
        """Takes from the fixed paths what is out of date, unless these targets are about to replace it."""
        planner, coming = self.planner, set(self.planner.ancestry(self.jobs_of(targets)))
        planned = {job.settings["to"]: job.folder for job in planner.plan.jobs.values() if "to" in job.settings}
        made = [job for job in planner.plan.jobs.values() if job.folder not in planner.pending]
        old_cases = from_replaced_cases(self.records, made)
        publications = [record for record in self.records.values() if record.published]

        def is_outdated(record: Record) -> bool:
            if job := planned.get(record.settings["to"]):
                return job in planner.pending - coming and coming.isdisjoint(planner.waiting.get(job, ()))
            return record.folder in old_cases or experiment_of(record) in self.config.chosen

        outdated = [record for record in publications if record.settings["to"] != "pages" and is_outdated(record)]
        pages = {record.settings["to"] for record in outdated if record.settings["to"].startswith("pages/")}
        # The front page is out of date once a page that it lists is gone.
        front = [record for record in publications if record.settings["to"] == "pages"]
        for record in [*outdated, *(front if pages and planned["pages"] not in coming else [])]:
            withdraw(RESULTS, self.records.pop(record.folder))
        if pages - planned.keys():
            self.root = Scope(self.config, self.root.sources)
            self.replan()

    def _freeze(self) -> None:
        plan, config = self.planner.plan.model_dump_json(), self.config.model_dump(mode="json")
        folder = RESULTS / "runs" / f"plan-{digest([plan, config])[:12]}"
        for name, text in (("plan.json", plan), ("config.yaml", yaml.safe_dump(config, sort_keys=False))):
            with atomic_write(folder / name) as temporary:
                temporary.write_text(text, encoding="utf-8")
        # Jobs inherit these as they are when each is submitted.
        os.environ[RUN_VARIABLE] = str(folder.absolute())
        os.environ[CODE_VARIABLE] = str(self.code.freeze(RESULTS / "runs").absolute())
        self._frozen = True
