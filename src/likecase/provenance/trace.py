"""From a number in a table, or from one draft, back to everything behind it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from likecase.artefacts.record import Record, ancestry, records_in, require_record
from likecase.cohort.store import read_cases
from likecase.core.errors import UserError
from likecase.records import read_drafts
from likecase.scoring.tables import read_metrics


@dataclass
class Table:
    """An experiment's published metric table."""

    results: Path
    experiment: str

    def __post_init__(self) -> None:
        tables = {
            record.settings["to"].removeprefix("metrics/"): record.parents["source"].folder
            for record in records_in(self.results / "published")
            if f"{record.settings['to']}.csv" in record.published
        }
        self.scores = require_record(self.results, tables[choose("experiment", self.experiment, list(tables))])
        self.systems = require_record(self.results, self.scores.parents["systems"].folder)
        self.rows = read_metrics(self.results / self.scores.folder / "metrics.csv")

    def lineage(self) -> list[Record]:
        return list(ancestry(self.results, self.scores.folder))

    def trace_cell(self, system: str, protocol: str | None, metric: str | None) -> dict[str, Any]:
        key = self.key(system, protocol)
        rows = self.rows[self.rows["protocol"] + "/" + self.rows["system"] == key]
        if metric:
            rows = rows[rows["metric"] == choose("metric", metric, rows["metric"].tolist())]
        scorers = [parent.folder for role, parent in self.scores.parents.items() if role != "systems"]
        seen = {self.systems.folder}
        behind = [r for top in (self._drafts(key), *scorers) for r in ancestry(self.results, top, seen)]
        return {
            "cells": rows.astype(object).where(rows.notna(), None).to_dict("records"),
            "pinned": f"pin:{system}" in self.systems.parents,
            "generations": f"{self.systems.folder}/{key}.jsonl",
            "made_from": [_summary(record) for record in (self.scores, *reversed(behind))],
        }

    def trace_case(self, system: str, protocol: str | None, case_id: str) -> dict[str, Any]:
        key = self.key(system, protocol)
        drafts = {draft.case_id: draft for draft in read_drafts(self.results / self.systems.folder / f"{key}.jsonl")}
        draft = drafts[choose("case", case_id, list(drafts))]
        behind = list(ancestry(self.results, self._drafts(key)))
        traced = draft.model_dump()
        archive = read_cases(self.results / self.systems.parents["archive"].folder)
        images = archive.set_index("case_id")[["image", "image_hash"]]
        traced["neighbours"] = [found | images.loc[found["case_id"]].to_dict() for found in traced["neighbours"]]
        dataset = require_record(self.results, self.systems.parents["cohort"].folder).context["root"]
        return {"draft": traced, "raw_data": dataset, "made_from": [_summary(record) for record in reversed(behind)]}

    def key(self, system: str, protocol: str | None) -> str:
        keys = [key.partition("/") for key in self.systems.settings["systems"]]
        system = choose("system", system, [name for _, _, name in keys])
        protocols = [first for first, _, name in keys if name == system]
        return f"{choose('protocol', protocol or protocols[0], protocols)}/{system}"

    def _drafts(self, key: str) -> str:
        return self.systems.parents[f"system:{key}"].folder


def choose(what: str, name: str, known: list[str]) -> str:
    if name not in known:
        names = list(dict.fromkeys(known))
        listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise UserError(f"There is no {what} `{name}` in these results. There are: {listed or 'none'}.")
    return name


def _summary(record: Record) -> dict[str, Any]:
    notes = {key: value for key, value in record.notes.items() if value is not None}
    return record.model_dump(include={"rule", "folder", "settings", "started", "seconds"}) | {
        "notes": notes | ({"kept": [kept.changes for kept in record.kept]} if record.kept else {}),
        "slurm_job_id": record.machine["slurm_job_id"],
    }
