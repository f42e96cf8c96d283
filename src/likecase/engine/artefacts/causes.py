"""Why two tables differ: walks their lineages side by side, and names each difference where it first enters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from likecase.engine.artefacts.models import values_of
from likecase.engine.artefacts.reasons import changed_settings, code_changes
from likecase.engine.artefacts.record import Record

Causes = dict[str, list[str]]
"""For each difference in settings, data or code, the jobs that it entered."""
# Which of these roles there are follows from a setting, which is named instead, or changes no result.
UNNAMED_ROLES = ("system:", "shard:")


def find_causes(records: Mapping[str, Record], pairs: list[tuple[str, str]]) -> Causes:
    """`pairs` holds the folders of earlier and later artefacts that stand for each other."""
    causes: dict[str, dict[str, None]] = defaultdict(dict)
    waiting, seen = list(pairs), set()
    for pair in waiting:
        if pair in seen or pair[0] == pair[1]:
            continue
        seen.add(pair)
        if not all(folder in records for folder in pair):
            causes["an input changed, and its record is gone"][pair[1]] = None
            continue
        old, new = records[pair[0]], records[pair[1]]
        for why in _own_differences(old, new):
            causes[why][f"{new.rule} {new.name}"] = None
        for role, link in new.parents.items():
            before = old.parents.get(role)
            # The rest of a cohort, or where a model lies, is nothing to the job.
            if before and not (link.part and link.key == before.key):
                waiting.append((before.folder, link.folder))
    return {why: list(jobs) for why, jobs in causes.items()}


def _own_differences(old: Record, new: Record) -> Iterator[str]:
    if old.rule != new.rule:
        yield f"{new.rule} takes the place of {old.rule}"
    settings = list(changed_settings(old.settings, new.settings))
    yield from settings
    # Another kind of model reaches other code, although none was edited.
    if old.rule == new.rule and all(
        values_of(key, old.settings) == values_of(key, new.settings) for key in ("kind", "function")
    ):
        yield from code_changes(old, new)
    for role in sorted(old.parents.keys() | new.parents.keys()):
        before, after, name = old.parents.get(role), new.parents.get(role), role.partition(":")[0]
        if not (before and after):
            if not settings and not role.startswith(UNNAMED_ROLES):
                yield f"the input `{name}` was {'added' if after else 'dropped'}"
        elif before.folder != after.folder and (before.pinned or after.pinned):
            yield f"pinned: {before.folder if before.pinned else 'none'} -> {after.folder if after.pinned else 'none'}"
        elif before.folder == after.folder and not after.part and before.content != after.content:
            yield f"{after.folder} was made again, and came out different"
