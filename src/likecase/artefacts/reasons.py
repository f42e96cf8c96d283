"""Says how a planned job differs from what was made before: whether that still stands, and if not, why."""

import json
from collections.abc import Container, Iterable, Iterator
from typing import Any

from likecase.artefacts.record import Kept, Record

FILES_NAMED = 3
IN_WORDS = {"raw_files": "the raw files changed", "hashes": "its files changed"}
NEW = ["not made yet"]


def stands(old: Record, job: Record) -> bool:
    """Whether an artefact of the job's recipe serves for it. A parent that is not made yet counts as unchanged."""
    return not any(changes(old, job)) or any(not any(changes(kept, job)) for kept in old.kept)


def changes(old: Record | Kept, job: Record) -> Iterator[str]:
    """What differs between an artefact and a job of the same recipe."""
    if not old.code_digest and job.code_digest:
        yield "made by an earlier release"
        return
    if old.code_digest != job.code_digest:
        before = getattr(old, "code", {})
        edited = [name.removeprefix("bundled/") for name in before | job.code if before.get(name) != job.code.get(name)]
        more = f" and {len(edited) - FILES_NAMED} more" if len(edited) > FILES_NAMED else ""
        yield f"code changed in {', '.join(edited[:FILES_NAMED]) or 'what it imports'}{more}"
    for name in old.libraries | job.libraries:
        if old.libraries.get(name) != job.libraries.get(name):
            yield f"{name}: {old.libraries.get(name, 'unused')} -> {job.libraries.get(name, 'unused')}"
    # Only a job can tell whether its GPU has a reduced precision, so having asked for the same one is enough.
    used = getattr(old, "precision_used", old.precision)
    if job.precision != used and not job.precision == old.precision != "float32":
        yield f"precision: {used} -> {job.precision}"
    for role, content in job.contents.items():
        if content and old.contents.get(role) != content:
            yield f"its {role.partition(':')[0]} input came out different"


def explain(pending: Iterable[Record], earlier: Iterable[Record], forced: Container[str]) -> list[str]:
    """One line for each job, from its nearest earlier artefact. Jobs that only publish are left out."""
    newest_first = sorted(earlier, key=lambda record: record.started, reverse=True)
    reasons: dict[str, list[str]] = {}
    lines = []
    for job in pending:
        same_recipe = [old for old in newest_first if old.recipe == job.recipe]
        same_name = [old for old in newest_first if (old.rule, old.name) == (job.rule, job.name)]
        found = [list(dict.fromkeys(_differences(old, job, reasons))) for old in same_recipe or same_name]
        waits = any(parent.folder in reasons for parent in job.parents.values())
        unchanged = "forced" if job.folder in forced else "only if an input comes out different" if waits else "damaged"
        reasons[job.folder] = min(found, key=len, default=NEW)
        if "to" not in job.settings:
            lines.append(f"{job.rule} {job.name}: {'; '.join(reasons[job.folder]) or unchanged}")
    return list(dict.fromkeys(lines))


def _differences(old: Record, job: Record, reasons: dict[str, list[str]]) -> Iterator[str]:
    if old.recipe == job.recipe or (job.code_digest and not old.code_digest):
        yield from changes(old, job)
        return
    yield from _changed_settings(old.settings, job.settings, "")
    for role, parent in job.parents.items():
        before = old.parents.get(role, old.parents.get("shard:0"))
        if before is None or before.key != parent.key:
            inherited = reasons.get(parent.folder, NEW)
            yield from inherited if inherited != NEW else [f"its {role.partition(':')[0]} input changed"]


def _changed_settings(old: Any, new: Any, key: str) -> Iterator[str]:
    if old == new:
        return
    if key in IN_WORDS:
        yield IN_WORDS[key]
    elif isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _changed_settings(old.get(inner), new.get(inner), f"{key}.{inner}".lstrip("."))
    elif _shown(old) == _shown(new):
        yield f"{key} changed"
    else:
        yield f"{key}: {_shown(old)} -> {_shown(new)}"


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
