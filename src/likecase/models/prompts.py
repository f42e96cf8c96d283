"""The one prompt builder, for training and for inference."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likecase.config.strategies import Strategy
from likecase.core.errors import UserError
from likecase.records import Evidence, Neighbour


@dataclass(frozen=True)
class Prompt:
    text: str
    ids: np.ndarray
    given: Evidence
    """The case with only the concepts, and the words of neighbours, that the text holds."""
    neighbour_words_cut: int


def write_prompt(strategy: Strategy, case: Evidence) -> str:
    # One line each, so that a report or a field cannot open a section of the prompt.
    lines = [" ".join(neighbour.text.split()) for neighbour in case.neighbours]
    if strategy.listing == "inline":
        listed = ", ".join(f"{number}) {line}" for number, line in enumerate(lines, 1))
    else:
        listed = "\n".join(f"{number}. {line.rstrip('.,')}" for number, line in enumerate(lines, 1))
    values = {name: " ".join(text.split()) for name, text in case.fields.items()}
    values |= {"keywords": ", ".join(case.concepts), "neighbours": listed}
    return strategy.prompt.format_map({name: values.get(name) or "none" for name in strategy.placeholders}).strip()


def build_prompt(case: Evidence, strategy: Strategy, encode: Callable[[str], Sequence[int]], limit: int) -> Prompt:
    """A prompt of at most `limit` tokens. Words are cut from the end of the least similar neighbour first."""
    used = strategy.placeholders
    concepts = case.concepts if "keywords" in used else []
    neighbours = case.neighbours if "neighbours" in used else []
    fields = {name: text for name, text in case.fields.items() if name in used}
    words = sum(len(neighbour.text.split()) for neighbour in neighbours)

    def keeping(count: int) -> Prompt:
        kept = neighbours if count == words else _first_words(neighbours, count)
        given = case.model_copy(update={"concepts": concepts, "neighbours": kept, "fields": fields})
        text = write_prompt(strategy, given)
        return Prompt(text, np.array(encode(text), dtype=np.int32), given, words - count)

    # A word is at least a token, so there is no use in trying more words than the limit.
    most = min(words, max(limit, 0))
    prompt = keeping(most)
    if len(prompt.ids) <= limit:
        return prompt
    bare = len(keeping(0).ids)
    if bare > limit:
        raise UserError(
            f"The prompt of a case takes {bare} tokens without any neighbour, and there is "
            f"room for {max(limit, 0)}. Raise `max_prompt_tokens`, or lower `max_new_tokens` if the model's context "
            "is the limit."
        )
    return keeping(bisect_right(range(1, most), limit, key=lambda count: len(keeping(count).ids)))


def _first_words(neighbours: Sequence[Neighbour], count: int) -> list[Neighbour]:
    kept = []
    for neighbour in neighbours:
        if count <= 0:
            break
        words = neighbour.text.split(maxsplit=count)
        kept.append(neighbour.model_copy(update={"text": " ".join(words[:count])}) if words[count:] else neighbour)
        count -= len(words)
    return kept
