"""Brings the records of format 1 to format 2, which tells an artefact's recipe from its code.

Only records change. Format 1 hashed code in another way, so each artefact counts as made with other code.
"""

from functools import cache
from pathlib import Path

from likecase.config.load import built_in_strategy
from likecase.core.hashing import digest
from likecase.engine.artefacts.record import RECORD_FORMAT, Parent, Record, recipe_of

# For each part of a cohort, the rules that read it.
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


def upgrade(results: Path, records: dict[str, Record], *, write: bool) -> dict[str, Record]:
    """Returns all records in format 2. Each is written whole and parents first, so a killed upgrade goes on."""

    @cache
    def upgraded(folder: str) -> Record:
        if (record := records[folder]).format_version == RECORD_FORMAT:
            return record
        record = record.model_copy(deep=True, update={"format_version": RECORD_FORMAT})
        known = {role: upgraded(p.folder) for role, p in record.parents.items() if p.folder in records}
        for role, parent in known.items():
            _rekey(record, role, parent)
        _restate(record, known, results)
        if write:
            record.write(results / folder)
        return record

    return {folder: upgraded(folder) for folder in records}


def _rekey(record: Record, role: str, parent: Record) -> None:
    link, settings = record.parents[role], record.settings
    part = next((part for part, rules in READ_BY.items() if record.rule in rules), "")
    if "hashes" in parent.settings:
        link.key, link.part = digest(parent.settings["hashes"])[:12], "files"
    elif parent.rule == "build_cohort" and part:
        whole = settings.get("whole") or settings.get("split") == "all"
        link.part = settings["archive_split"] if role == "archive" else "all" if whole else part
        link.key = parent.notes["digests"].get(link.part, "")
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
    from likecase.cohort.parts import PARTS, part_digests
    from likecase.cohort.store import read_cases

    try:
        return part_digests(read_cases(cohort))
    except (OSError, ValueError):
        # The cohort is damaged, and will be built again. Nothing can be said to be made from its cases.
        return dict.fromkeys(PARTS, "")
