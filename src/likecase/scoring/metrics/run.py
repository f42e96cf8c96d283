"""Calls a metric's function on the systems of a table, here or in its own environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likecase.config.metrics import Metric, parts_of
from likecase.core.errors import UserError
from likecase.models.weights import locate, locate_in_any_format, model_files
from likecase.plugins.environment import build_environment, require_usable_gpu
from likecase.plugins.remote import call_under
from likecase.plugins.returned import one_for_each
from likecase.plugins.tracking import leave_out
from likecase.scoring.metrics.scorer import Scorer

Texts = Sequence[str]
# What a model's archive unpacks to, which its `files` do not name.
UNPACKED = "*.th"


def score_all(
    entries: Mapping[str, Metric],
    scorers: Mapping[str, Scorer],
    known: Mapping[str, Sequence[np.ndarray]],
    systems: Sequence[Texts],
    references: Texts,
) -> dict[str, Sequence[np.ndarray]]:
    """Returns each metric's numbers for each system. Those that are not `known` have a scorer."""
    # Whatever can be refused is refused before anything costly starts.
    for scorer in scorers.values():
        check_models(scorer)
    numbers = dict(known)
    for name in (name for name in entries if name not in known):
        scorer = scorers[name]
        if parts := [numbers[part] for part in parts_of(entries[name])]:
            returned = (scorer.plugin(*own, **scorer.options) for own in zip(*parts, strict=True))
            numbers[name] = [_numbers(name, scorer, own, len(references)) for own in returned]
        else:
            numbers[name] = score_cases(name, scorer, systems, references)
    return numbers


def score_cases(name: str, scorer: Scorer, systems: Sequence[Texts], references: Texts) -> list[np.ndarray]:
    """Returns [cases, k] for each system's texts."""
    if not scorer.pairwise:
        returned = _call(scorer, [(list(texts), list(references)) for texts in systems])
        return [_numbers(name, scorer, own, len(references)) for own in returned]
    pairs = [list(zip(texts, references, strict=True)) for texts in systems]
    places = {pair: place for place, pair in enumerate(dict.fromkeys(pair for own in pairs for pair in own))}
    [returned] = _call(scorer, [([text for text, _ in places], [reference for _, reference in places])])
    numbers = _numbers(name, scorer, returned, len(places))
    return [numbers[[places[pair] for pair in own]] for own in pairs]


def check_models(scorer: Scorer) -> None:
    """Fetches its models. It refuses a missing one, which our worker would find only once its environment was built."""
    for weights in scorer.models.values():
        path, patterns = locate_in_any_format(weights), [*weights.files, UNPACKED]
        is_ours = scorer.requirements and scorer.requirements.ours
        if is_ours and path.is_dir() and not any(file.match(one) for file in model_files(path) for one in patterns):
            raise UserError(f"{weights.source} holds no {weights.files[0]}. {weights.advice}")


def _call(scorer: Scorer, calls: list[tuple[list[str], list[str]]]) -> list[Any]:
    # Our own functions in this process get the whole entry of a model, which says which of its files are meant.
    if not (scorer.plugin.sources or scorer.requirements):
        return [scorer.plugin(*call, **scorer.options, **scorer.models) for call in calls]
    paths = {key: str(locate(weights)) for key, weights in scorer.models.items()}
    if not scorer.requirements:
        leave_out(paths.values())
        return [scorer.plugin(*call, **scorer.options, **paths) for call in calls]
    python = build_environment(scorer.requirements)
    if scorer.gpu:
        require_usable_gpu(python)
    return call_under(python, scorer.plugin, calls, scorer.options | paths, handed=list(paths.values()))


def _numbers(name: str, scorer: Scorer, returned: Any, count: int) -> np.ndarray:
    who = f"The metric `{name}`"
    if scorer.has_summary:
        return one_for_each(returned, count, who, "cases", rows=True)
    if len(scorer.rows) < 2 and not (scorer.rows and isinstance(returned, dict)):
        return one_for_each(returned, count, who, "cases")[:, None]
    if lacking := [row for row in scorer.rows if not isinstance(returned, dict) or row not in returned]:
        raise UserError(f"{who} must return a dict with a list for each of its `rows`, but `{lacking[0]}` has none.")
    return np.column_stack([one_for_each(returned[row], count, f"{who}, for `{row}`,", "cases") for row in scorer.rows])
