"""The one migration: brings what an earlier release stored to today's format, so that no other code knows the old ones.

Format 1 had no recipes, no history, and other files for probes. Format 2 did not say which release made an artefact.
"""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from likecase.cohort.parts import PARTS, part_digests
from likecase.config.load import built_in_strategy
from likecase.core.files import atomic_write
from likecase.core.hashing import digest
from likecase.engine.artefacts.history import (
    HISTORY,
    Entry,
    experiment_of_table,
    next_entry,
    read_history,
    write_entry,
)
from likecase.engine.artefacts.record import RECORD_FORMAT, File, Parent, Record, all_records, recipe_of
from likecase.engine.artefacts.upgrade_files import converted_files

# For each part of a cohort, the rules of format 1 that read it.
READ_BY = {
    "images": ("extract_features", "project_embeddings"),
    "train": ("build_vocabulary", "affirm_vocabulary", "build_index"),
    "train+val": (
        *("pair_encoder", "adapt_encoder", "ablate_concepts", "fit_probes", "fit_grounding"),
        *("align_projector", "finetune_generator"),
    ),
    "no-text": (
        *("decompose_concepts", "find_neighbours", "rank_neighbours", "explain_concepts"),
        *("generate_drafts", "draft_baseline", "draft_consensus"),
    ),
    "all": ("check_references",),
}


def read_records(results: Path, *, write: bool = False) -> dict[str, Record]:
    """Every undamaged record in today's format, by folder. To `write` them too, hold the lock of the results folder."""
    records = upgrade(results, all_records(results), write=write)
    if write and not (results / HISTORY).exists():
        shutil.rmtree(temporary := results / "runs/.history.part", ignore_errors=True)
        temporary.mkdir(parents=True)
        for experiment, entries in histories(results, records).items():
            for entry in entries:
                write_entry(temporary / experiment, entry)
        temporary.rename(results / HISTORY)
    return records


def histories(results: Path, records: Mapping[str, Record]) -> dict[str, list[Entry]]:
    """Each experiment's entries, oldest first. In a folder of format 1 they are read off the tables' records."""
    if (results / HISTORY).exists():
        return read_history(results)
    dated = [(r.started, r.name, r.folder) for r in records.values() if r.rule == "score_systems"]
    shown = ((record, experiment_of_table(record)) for record in records.values())
    dated += [(record.started, name, record.parents["source"].folder) for record, name in shown if name]
    history: dict[str, list[Entry]] = defaultdict(list)
    for when, experiment, folder in sorted(dated):
        # A damaged table is for the audit to report.
        with suppress(OSError, LookupError, ValueError):
            if entry := next_entry(results, records, history[experiment], folder, when):
                history[experiment].append(entry)
    return dict(history)


def upgrade(results: Path, records: dict[str, Record], *, write: bool) -> dict[str, Record]:
    """Returns these records in today's format. Each is written whole and parents first, so a killed upgrade goes on."""

    @cache
    def upgraded(folder: str) -> Record:
        if (old := records[folder]).format_version == RECORD_FORMAT:
            return old
        record = old.model_copy(deep=True, update={"format_version": RECORD_FORMAT})
        known = {role: upgraded(p.folder) for role, p in record.parents.items() if p.folder in records}
        # Only format 1 hashed each file of the code but not the whole, and its records stayed so in format 2.
        record.release = 1 if old.format_version == 1 or (old.code and not old.code_digest) else 2
        record.code_digest = old.code_digest or digest(old.code)[:16] * bool(old.code)
        if old.format_version == 1:
            for role, parent in known.items():
                _rekey(record, role, parent)
            _restate(record, known, results)
        if write:
            for name, content in converted_files(record.rule, results / folder).items():
                with atomic_write(results / folder / name) as temporary:
                    temporary.write_bytes(content)
                record.files[name] = File.at(results / folder / name)
            for role, parent in known.items():
                _follow_conversion(record, role, records[parent.folder], parent)
            record.write(results / folder)
        return record

    return {folder: upgraded(folder) for folder in records}


def _follow_conversion(record: Record, role: str, before: Record, after: Record) -> None:
    """A parent whose files were converted is still the one that this artefact was made from, or kept with."""
    if record.parents[role].content == before.content:
        record.parents[role].content = after.content
    for kept in record.kept:
        if kept.contents.get(role) == before.content:
            kept.contents[role] = after.content


def _rekey(record: Record, role: str, parent: Record) -> None:
    """Says what of a parent enters the recipe, as the planner would."""
    link, settings = record.parents[role], record.settings
    part = next((part for part, rules in READ_BY.items() if record.rule in rules), "")
    if parent.is_local_model:
        link.key, link.part = digest(parent.settings["hashes"])[:12], "files"
    elif parent.rule == "build_cohort" and part:
        whole = settings.get("whole") or settings.get("split") == "all"
        link.part = settings["archive_split"] if role == "archive" else "all" if whole else part
        link.key = parent.parts.get(link.part, "")
    else:
        link.key = parent.recipe


def _restate(record: Record, parents: dict[str, Record], results: Path) -> None:
    """Words the settings as the rules do now, and derives the recipe from them."""
    settings, links = record.settings, record.parents
    if "decoding" in settings:
        name, wording = settings["strategy"], settings["decoding"].pop("wording")
        reworded = {"prompt": wording[name]} if name in wording else {}
        settings["strategy"] = built_in_strategy(name).model_dump() | reworded
    if record.rule == "build_cohort":
        record.notes["digests"] = _part_digests(results / record.folder)
    if record.rule == "rank_neighbours" and "index" in parents:
        settings["rank"] = parents["index"].context["rank"]
    if record.rule == "fit_probes":
        record.context |= settings.pop("retrieval")
    if record.rule == "fit_grounding":
        # It fitted an index of its own, the very one that it is now given.
        index = ("build_index", {"split": "all"}) if settings["whole"] else ("fit_probes", {})
        links = links | {"index": Parent(folder="", key=recipe_of(*index, links))}
    record.recipe = recipe_of(record.rule, settings, links)


def _part_digests(cohort: Path) -> dict[str, str]:
    from likecase.cohort.store import read_cases  # It imports pandas, which `diff` and `status` do without.

    try:
        return part_digests(read_cases(cohort))
    except (OSError, ValueError):
        # The cohort is damaged, and will be built again. Nothing can be said to be made from its cases.
        return dict.fromkeys(PARTS, "")
