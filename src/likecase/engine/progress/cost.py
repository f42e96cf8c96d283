"""What planned jobs will cost: each rule's rough rate, corrected by the records of like jobs in the results folder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from likecase.engine.artefacts.models import MODELS
from likecase.engine.artefacts.record import RESULTS, Record
from likecase.engine.planning.run import Run
from likecase.engine.progress.rates import OTHER_RULE, OTHER_RULE_WITH_A_MODEL, RATES, Rate, billions_of
from likecase.engine.progress.workload import Workload, epochs_of

SPEEDUP_EXPONENT = 0.75
PYTHON_START = 0.5
FURTHEST_SCALING = 30
"""A job with this many times the cases of any record is beyond what those can tell."""
RULES_SHOWN = 4


class Cost(NamedTuple):
    seconds: float = 0
    """By the clock."""
    cpu_seconds: float = 0
    gpu_seconds: float = 0
    bytes: float = 0


class Seen(NamedTuple):
    """The finished jobs of one kind: what they cost together, and what their rate would have said."""

    took: Cost = Cost()
    rough: Cost = Cost()
    most_cases: float = 0


def total(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(sum, zip(*costs, strict=True)))


class Estimator:
    """Serves one plan. `gpus` says how many each rule is given, where a profile does."""

    def __init__(self, run: Run, threads: int = 1, gpus: Mapping[str, int] | None = None) -> None:
        self.planner, self.threads, self.gpus, self.has_gpu = run.planner, threads, gpus or {}, run.has_gpu
        self.records = run.records | self.planner.plan.jobs
        self.workload = Workload(self.records)
        self._with_models = {stage.script for stage in run.stages.values() if stage.loads_model}
        self._seen: dict[tuple[object, ...], Seen] = defaultdict(Seen)
        for record in run.records.values():
            self.learn(record)

    def learn(self, record: Record) -> None:
        # Features that came from the cache cost nothing.
        cases = record.notes.get("images_encoded", self.workload.cases(record.folder))
        if not cases and record.parents:
            return
        gpus = record.notes.get("ranks", 1) if record.machine.get("gpus") else 0
        size = sum(file.bytes for _, file in record.all_files)
        cpu_seconds = record.machine.get("cpu_seconds", record.seconds)
        took = Cost(record.seconds + PYTHON_START, cpu_seconds, record.seconds * gpus, size)
        rough = self._rough(record, cases, record.machine.get("threads", 1), gpus)
        seen = self._seen[kind := self._kind(record, gpus)]
        self._seen[kind] = Seen(total([seen.took, took]), total([seen.rough, rough]), max(seen.most_cases, cases))

    def job(self, folder: str) -> tuple[Cost, bool]:
        """A job's cost, and whether it rests on earlier records."""
        job, stage, cases = self.records[folder], self.planner.stage_of[folder], self.workload.cases(folder)
        gpus = self.gpus.get(stage.rule, int(self.has_gpu)) if stage.loads_model else 0
        rough = self._rough(job, cases, self.threads, gpus)
        if not (seen := self._seen.get(self._kind(job, gpus))):
            return rough, False
        parts = zip(rough, seen.took, seen.rough, strict=True)
        scaled = Cost(*(own * real / said if said else own for own, real, said in parts))
        return scaled, cases <= FURTHEST_SCALING * seen.most_cases

    def pending(self, folders: Iterable[str]) -> list[str]:
        """What is still to be made of these jobs and all that they need."""
        return [folder for folder in self.planner.ancestry(folders) if folder in self.planner.pending]

    def likely(self, folders: Iterable[str]) -> list[str]:
        """These pending jobs, but for those that run only if an input comes out different."""
        return [folder for folder in folders if folder not in self.planner.may_stand]

    def disk(self, folders: list[str]) -> float:
        """The bytes that these jobs add to the results folder, with the tower features that they share."""
        caches = defaultdict[str, float](float)
        for job in map(self.records.__getitem__, folders):
            if (cache := job.context.get("cache")) and not (RESULTS / cache).exists():
                images = self.workload.cases(job.folder) * job.shards / epochs_of(job)
                caches[cache] = max(caches[cache], 1000 * self._rate(job).cache_kb * images)
        return sum(self.job(folder)[0].bytes for folder in folders) + sum(caches.values())

    def describe(self, folders: Iterable[str], *, by_rule: bool) -> list[str]:
        """Says what these jobs and all that they need will cost."""
        if not (pending := self.pending(folders)):
            return []
        likely, rules = self.likely(pending), defaultdict(list)
        for folder in likely:
            rules[self.records[folder].rule].append(folder)
        lines = [f"Expect {self._summed(likely)}."]
        dearest = sorted(rules, key=lambda rule: -sum(self.job(folder)[0].cpu_seconds for folder in rules[rule]))
        lines += [f"  {rule}: {self._summed(rules[rule])}" for rule in dearest[: RULES_SHOWN * by_rule]]
        if others := sorted(set(pending) - set(likely)):
            lines.append(f"If inputs come out different, add up to {self._summed(others)}.")
        for name, cases in self.workload.assumed.items() if by_rule else ():
            lines.append(f"`{name}` has no cohort yet, and is taken to have {cases:,} cases.")
        return lines

    def _summed(self, folders: list[str]) -> str:
        estimates = [self.job(folder) for folder in folders]
        cost, guessed = total(one for one, _ in estimates), total(one for one, known in estimates if not known)
        share = guessed.seconds / (cost.seconds or 1)
        basis = "from earlier records" if share < 0.1 else "partly rough" if share < 0.5 else "rough"
        megabytes = self.disk(folders) / 1e6
        disk = f"{megabytes / 1000:,.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):.0f} MB"
        hours = f"{_hours(cost.cpu_seconds)} CPU-hours, {_hours(cost.gpu_seconds)} GPU-hours"
        return f"{len(folders)} job{'s' * (len(folders) != 1)}, {hours}, {disk} of results ({basis})"

    def _rough(self, job: Record, cases: float, threads: int, gpus: int) -> Cost:
        rate = self._rate(job)
        size = (max(map(billions_of, self._models(job)), default=0) or rate.billions) if rate.billions else 1
        work = cases * size * (rate.gpu if gpus else rate.cpu)
        speedup = gpus or (threads**SPEEDUP_EXPONENT if job.rule in self._with_models else 1)
        seconds = rate.start + work / speedup
        return Cost(seconds, rate.start + work, seconds * gpus, 1000 * rate.kb * cases)

    def _rate(self, job: Record) -> Rate:
        return RATES.get(job.rule, OTHER_RULE_WITH_A_MODEL if job.rule in self._with_models else OTHER_RULE)

    def _models(self, job: Record) -> list[str]:
        fetched = (self.records.get(p.folder) for p in job.parents.values() if p.folder.startswith(MODELS))
        return sorted(str(model.settings["source"]).rpartition("/")[2] for model in fetched if model)

    def _kind(self, job: Record, gpus: int) -> tuple[object, ...]:
        """What jobs must share for one's record to tell of the other."""
        return job.rule, bool(gpus), *self._models(job)


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    return f"{hours:,.0f}" if hours >= 10 or not hours else f"{hours:.2g}" if hours >= 0.01 else "under 0.01"
