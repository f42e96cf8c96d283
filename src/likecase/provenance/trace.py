"""From a number in a table, or from one draft, back to everything behind it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from likecase.cohort.store import read_cases
from likecase.core.errors import UserError
from likecase.engine.artefacts.history import experiment_of_table, points_of
from likecase.engine.artefacts.reasons import without_sources
from likecase.engine.artefacts.record import Record, ancestry, records_in, require_record
from likecase.engine.artefacts.upgrade import read_records
from likecase.provenance.names import choose, choose_entry, history_of, listed
from likecase.records import read_drafts
from likecase.scoring.tables.files import read_contrasts, read_metrics


class Table:
    """An experiment's metric table: the published one, or that of an entry in its history.

    `experiment` is NAME/POINT for one point of a sweep. A whole sweep has rows and a lineage, but no drafts.
    """

    def __init__(self, results: Path, experiment: str, entry: int | None = None) -> None:
        self.results, self.experiment = results, experiment
        name, _, point = experiment.partition("/")
        self._top = require_record(
            results,
            publication(results, name).parents["source"].folder if entry is None else _earlier(results, name, entry),
        )
        if point:
            points = {name: folder for name, folder in points_of(self._top).items() if name}
            self._top = require_record(results, points[choose("point", point, points)])

    @property
    def folder(self) -> Path:
        return self.results / self._top.folder

    @cached_property
    def rows(self) -> pd.DataFrame:
        return read_metrics(self.folder / "metrics.csv")

    @cached_property
    def points(self) -> dict[str, Record]:
        """The scores of each point, in the sweep's order. A table that is no sweep has one, without a name."""
        folders = points_of(self._top)
        return {point: require_record(self.results, folders[point]) for point in self._top.settings.get("order", [""])}

    def cells(self, point: str) -> dict[str, Any]:
        """A point's value of each swept key. One that may name a folder stands as it does in the point's name."""
        words = dict(word.partition("=")[::2] for word in point.split(","))
        cells = self._top.settings["points"][point] if point else {}
        return {key: words[key] if "/" in str(cell) else cell for key, cell in cells.items()}

    def tests_between_points(self) -> pd.DataFrame:
        tests = read_contrasts(self.folder / "contrasts.csv")
        return tests[tests["system"].str.startswith(tuple(f"{point}/" for point in self.points if point))]

    @cached_property
    def scores(self) -> Record:
        if "" not in (points := points_of(self._top)):
            names = listed([f"{self.experiment}/{point}" for point in points])
            raise UserError(f"`{self.experiment}` is a sweep. Name one of its points as the experiment: {names}.")
        return self._top

    @cached_property
    def systems(self) -> Record:
        return require_record(self.results, self.scores.parents["systems"].folder)

    def lineage(self) -> list[Record]:
        return ancestry(self.results, self._top.folder)

    def trace_cell(self, system: str, protocol: str | None, metric: str | None) -> dict[str, Any]:
        key = self.key(system, protocol)
        rows = self.rows[self.rows["protocol"] + "/" + self.rows["system"] == key]
        if metric:
            rows = rows[rows["metric"] == choose("metric", metric, rows["metric"].tolist())]
        scorers = [parent.folder for role, parent in self.scores.parents.items() if role != "systems"]
        behind = ancestry(self.results, self._drafts(key), *scorers, but=self.systems.folder)
        return {
            "cells": as_cells(rows),
            "pinned": f"pin:{system}" in self.systems.parents,
            "generations": f"{self.systems.folder}/{key}.jsonl",
            "made_from": [_summary(record) for record in (self.scores, *reversed(behind))],
        }

    def trace_case(self, system: str, protocol: str | None, case_id: str) -> dict[str, Any]:
        key = self.key(system, protocol)
        drafts = {draft.case_id: draft for draft in read_drafts(self.results / self.systems.folder / f"{key}.jsonl")}
        draft = drafts[choose("case", case_id, list(drafts))]
        behind = ancestry(self.results, self._drafts(key))
        traced = draft.model_dump()
        archive = read_cases(self.results / self.systems.parents["archive"].folder)
        images = archive.set_index("case_id")[["image", "image_hash"]]
        traced["neighbours"] = [found | images.loc[found["case_id"]].to_dict() for found in traced["neighbours"]]
        dataset = require_record(self.results, self.systems.parents["cohort"].folder).context["root"]
        return {"draft": traced, "raw_data": dataset, "made_from": [_summary(record) for record in reversed(behind)]}

    def key(self, system: str, protocol: str | None) -> str:
        """PROTOCOL/SYSTEM, by default under the system's first protocol."""
        keys = [key.partition("/") for key in self.systems.settings["systems"]]
        system = choose("system", system, [name for _, _, name in keys])
        protocols = [first for first, _, name in keys if name == system]
        return f"{choose('protocol', protocol or protocols[0], protocols)}/{system}"

    def _drafts(self, key: str) -> str:
        return self.systems.parents[f"system:{key}"].folder


def as_cells(rows: pd.DataFrame) -> list[Any]:
    """The rows as JSON values, with None for a missing number."""
    return list(rows.astype(object).where(rows.notna(), None).to_dict("records"))


def publication(results: Path, experiment: str) -> Record:
    """The record of the job that copied the experiment's table to its fixed path."""
    shown = ((experiment_of_table(record), record) for record in records_in(results / "published"))
    tables = {name: record for name, record in shown if name}
    return tables[choose("experiment", experiment, tables)]


def _earlier(results: Path, experiment: str, number: int) -> str:
    records = read_records(results)
    entry = choose_entry(history_of(experiment, results, records), number)
    if not entry.is_kept(records):
        raise UserError(
            f"The table of entry {number} was {entry.state(records)}. `likecase diff` still has its numbers."
        )
    return entry.table


def _summary(record: Record) -> dict[str, Any]:
    notes = {key: value for key, value in record.notes.items() if value is not None}
    return record.model_dump(include={"rule", "folder", "started", "seconds"}) | {
        "settings": without_sources(record.settings),
        "notes": notes | ({"kept": [kept.changes for kept in record.kept]} if record.kept else {}),
        "slurm_job_id": record.machine["slurm_job_id"],
    }
