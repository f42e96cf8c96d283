"""How many cases a job works on, also before its cohort is built."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from likecase.config.datasets import Dataset
from likecase.core.errors import UserError
from likecase.engine.artefacts.publish import raw_source
from likecase.engine.artefacts.record import RESULTS, Record
from likecase.engine.planning.sources import UNPACKED

CASES_PER_PHANTOM = 1.4
SHARES = {"all": 1, "train": 0.8, "val": 0.1, "test": 0.1}
MIMIC_SHARES = {"all": 1, "train": 0.978, "val": 0.008, "test": 0.014}


class Workload:
    """Reads a job's cases off its settings and parents, so it needs to know no rule."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self.records = records
        self.assumed: dict[str, int] = {}
        """The cases that each data set without a cohort was taken to have."""
        self.cases, self._splits = cache(self._cases), cache(self._read_splits)

    def _cases(self, folder: str) -> float:
        """A case counts once for each epoch and each system. Without the records that would tell, there are 0."""
        if (job := self.records.get(folder)) is None:
            return 0
        if job.rule == "build_cohort":
            return self._splits(folder)["all"]
        if drafts := [
            p.folder for role, p in job.parents.items() if role.startswith(("system:", "shard:", "systems:"))
        ]:
            return sum(map(self.cases, drafts))
        if "systems" in job.parents or "cohort" not in job.parents:
            return max((self.cases(parent.folder) for parent in job.parents.values()), default=0)
        cohort, chosen = job.parents["cohort"], job.settings.get("cases")
        sizes, chosen = self._splits(cohort.folder), chosen.get("train", chosen) if isinstance(chosen, dict) else {}
        splits = chosen.get("split", cohort.part).split("+")
        cases = min(sum(sizes.get(split, sizes["all"]) for split in splits), chosen.get("limit") or sizes["all"])
        return float(cases * epochs_of(job) / job.shards)

    def _read_splits(self, folder: str) -> dict[str, float]:
        """The cohort's own sizes, or else those of the last one from the same place, or else a guess."""
        if (cohort := self.records.get(folder)) is None:
            return {"all": 0}
        entry = cohort.settings["dataset"]
        others = (r for r in self.records.values() if r.rule == cohort.rule)
        alike = (r for r in others if raw_source(r.settings["dataset"]) == raw_source(entry))
        for built in (cohort, *sorted(alike, key=lambda record: record.started, reverse=True)):
            with suppress(OSError, LookupError, TypeError, ValueError):
                rows = csv.DictReader((RESULTS / built.folder / "flow.csv").read_text(encoding="utf-8").splitlines())
                kept = {row["what"]: float(row["cases"]) for row in rows if row["step"] == "kept"}
                return {split: kept[split] for split in SHARES}
        cases = self.assumed[cohort.name] = _guess_cases(entry)
        shares = MIMIC_SHARES if entry["format"] == "mimic" and not entry["phantoms"] else SHARES
        return {split: share * cases for split, share in shares.items()}


def epochs_of(job: Record) -> int:
    """How often a job meets each image. A paired encoder's epochs are over stored embeddings, and cost little."""
    trains = job.folder.startswith("checkpoints/") and "embeddings" not in job.parents
    settings = (own for own in job.settings.values() if trains and isinstance(own, dict))
    return max((int(own["epochs"]) for own in settings if "epochs" in own), default=1)


def _guess_cases(entry: dict[str, Any]) -> int:
    """A public data set has its published size, and a table a case for each image that it names."""
    from likecase.cohort.sources import READERS, raw_files

    if entry["phantoms"]:
        return round(float(entry["phantoms"]) * CASES_PER_PHANTOM)
    if published := getattr(READERS[entry["format"]], "PUBLISHED", None):
        return int(max(published.values()))
    try:
        return len(raw_files(Dataset(**entry), Path(entry["path"] or ""), UNPACKED)) - 1
    except (UserError, ValueError):
        return 0
