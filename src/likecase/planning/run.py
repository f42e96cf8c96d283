"""One invocation of the workflow, as the Snakefile sees it."""

import os
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from likecase.artefacts.launch import RUN_VARIABLE, frozen_plan
from likecase.artefacts.locks import is_taken, take_results
from likecase.artefacts.spec import RESULTS, Plan, Spec, marker
from likecase.config.load import layered, resolve
from likecase.core.files import atomic_write
from likecase.core.hashing import digest
from likecase.planning.code import Code
from likecase.planning.experiments import Planner
from likecase.planning.graph import Graph
from likecase.planning.reasons import explain

CODE_VARIABLE = "LIKECASE_CODE"


class FrozenRun:
    """The run as Snakemake finds it on a compute node: it reads no config, however that was edited since."""

    def __init__(self) -> None:
        self.plan = frozen_plan()

    def inputs(self, output: str) -> list[str]:
        spec = self.plan.jobs.get(Path(output).parent.relative_to(RESULTS).as_posix())
        parents = spec.parents.values() if spec else []
        return list(dict.fromkeys(marker(parent.folder) for parent in parents if not parent.pinned))


class Run(FrozenRun):
    def __init__(self, raw: dict[str, Any], targets: Iterable[str], forced: Iterable[str] = ()) -> None:
        self.config = resolve(raw or layered(None, []))
        self.asked = [str(target) for target in targets] or ["all"]
        self.code = Code()
        self.forced = sorted(map(str, forced))
        self.forced_at = datetime.now(UTC).isoformat(timespec="microseconds") if self.forced else ""
        self._lock: FileLock | None = None
        self._plan()

    @property
    def unsettled(self) -> list[str]:
        """The cohorts that must be built before the rest can be planned exactly."""
        return [cohort.job.folder for cohort in self.planner.cohorts.values() if not cohort.settled]

    @property
    def pending(self) -> list[Spec]:
        """The jobs that the asked targets will run."""
        wanted = {folder for target in self.asked for folder in self.planner.targets.get(target, [])}
        for folder, spec in reversed(self.plan.jobs.items()):
            if folder in wanted and folder in self._stale:
                wanted.update(parent.folder for parent in spec.parents.values())
        return [spec for folder, spec in self.plan.jobs.items() if folder in wanted and folder in self._stale]

    def markers(self, target: str) -> list[str]:
        return [marker(folder) for folder in dict.fromkeys(self.planner.targets[target])]

    def settle(self) -> None:
        """Plans again, now that the cohorts are built."""
        if self.unsettled:
            self._plan()
            if self._lock:
                self._freeze()

    def start(self) -> FileLock:
        """The run holds the returned lock until its process ends."""
        self._lock = take_results(RESULTS)
        self._freeze()
        return self._lock

    def reasons(self) -> list[str]:
        return list(explain(self.pending, set(self.unsettled)))

    def report(self) -> None:
        if lines := self.reasons():
            print("What will run, and why:", *lines, sep="\n  ", file=sys.stderr)

    def _plan(self) -> None:
        self.plan = Plan(forced=self.forced, forced_at=self.forced_at)
        self.planner = Planner(Graph(self.code, self.plan), self.config, walk=self.asked != ["fetch"])
        self._stale: set[str] = set()
        for folder, spec in self.plan.jobs.items():
            record = self.plan.current(spec)
            if record is None or self._stale.intersection(parent.folder for parent in record.parents.values()):
                self._stale.add(folder)
        if self._lock or not is_taken(RESULTS):
            self._set_markers()

    def _set_markers(self) -> None:
        """Snakemake asks only whether a marker is there."""
        for folder in self.plan.jobs:
            path = Path(marker(folder))
            if folder in self._stale:
                path.unlink(missing_ok=True)
            elif not path.exists():
                path.touch()

    def _freeze(self) -> None:
        plan, config = self.plan.model_dump_json(), self.config.model_dump(mode="json")
        folder = RESULTS / "runs" / f"plan-{digest([plan, config])[:12]}"
        for name, text in (("plan.json", plan), ("config.yaml", yaml.safe_dump(config, sort_keys=False))):
            with atomic_write(folder / name) as temporary:
                temporary.write_text(text, encoding="utf-8")
        # Jobs inherit these as they are when each is submitted.
        os.environ[RUN_VARIABLE] = str(folder.absolute())
        os.environ[CODE_VARIABLE] = str(self.code.freeze(RESULTS / "runs").absolute())
