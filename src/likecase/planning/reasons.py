"""Why a job will run, in plain words: how it differs from the nearest artefact made before."""

import json
from collections.abc import Iterator
from typing import Any

from likecase.artefacts.record import Record, read_record
from likecase.artefacts.spec import RESULTS, Spec, artefact_folders

EDITED = "code changed in "
FILES_NAMED = 3
IN_WORDS = {"raw_files": "the raw files changed", "hashes": "its files changed"}


def explain(pending: list[Spec], unsettled: set[str]) -> Iterator[str]:
    """One line for each job. What follows a cohort that is still to be built runs only if its cases change."""
    earlier = [record for folder in artefact_folders(RESULTS) if (record := read_record(RESULTS / folder))]
    earlier.sort(key=lambda record: record.started, reverse=True)
    reasons: dict[str, list[str]] = {}
    for spec in pending:
        twins = [record for record in earlier if (record.rule, record.name) == (spec.rule, spec.name)]
        differences = [list(dict.fromkeys(_differences(old, spec, reasons, unsettled))) for old in twins]
        if any(record.folder == spec.folder for record in twins):
            reasons[spec.folder] = ["it is damaged or forced, or what it was made from is being made again"]
        else:
            reasons[spec.folder] = min(differences or [[]], key=len) or ["not made yet"]
    yield from dict.fromkeys(f"{spec.rule} {spec.name}: {_in_a_line(reasons[spec.folder])}" for spec in pending)


def _in_a_line(reasons: list[str]) -> str:
    edited = [reason.removeprefix(EDITED) for reason in reasons if reason.startswith(EDITED)]
    more = f" and {len(edited) - FILES_NAMED} more" if len(edited) > FILES_NAMED else ""
    code = [f"{EDITED}{', '.join(edited[:FILES_NAMED])}{more}"] if edited else []
    return "; ".join([*(reason for reason in reasons if not reason.startswith(EDITED)), *code])


def _differences(old: Record, new: Spec, reasons: dict[str, list[str]], unsettled: set[str]) -> Iterator[str]:
    yield from _changes(old.settings, new.settings, "")
    for name in old.code | new.code:
        if old.code.get(name) != new.code.get(name):
            yield EDITED + name.removeprefix("bundled/")
    for role, parent in new.parents.items():
        before = old.parents.get(role, old.parents.get("shard:0"))
        if before is None or before.key != parent.key:
            if parent.folder in unsettled:
                yield "if the cohort's cases come out different"
            elif reasons.get(parent.folder, ["not made yet"]) != ["not made yet"]:
                yield from reasons[parent.folder]
            else:
                yield f"its {role.partition(':')[0]} input changed"


def _changes(old: Any, new: Any, key: str) -> Iterator[str]:
    if old == new:
        return
    if key in IN_WORDS:
        yield IN_WORDS[key]
    elif isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _changes(old.get(inner), new.get(inner), f"{key}.{inner}".lstrip("."))
    else:
        yield f"{key}: {_shown(old)} -> {_shown(new)}"


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
