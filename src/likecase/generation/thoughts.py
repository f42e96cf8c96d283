"""Taking a model's reasoning out of what it wrote."""

from collections.abc import Sequence
from typing import Any

THOUGHTS = [("<think>", "</think>"), ("<unused94>", "<unused95>"), ("[THINK]", "[/THINK]")]
# gpt-oss writes several messages, each to a channel, and only the final channel's is the answer.
CHANNEL, MESSAGE, END = "<|channel|>", "<|message|>", "<|end|>"
FINAL = f"{CHANNEL}final{MESSAGE}"


def answer_in(ids: Sequence[int], tokenizer: Any, closing: str) -> str:
    """The text of `ids` without any thinking. A thought that never ends leaves no answer.

    `closing` is the end of the prompt, where the template of a model that always thinks opens the thought for it.
    """
    added, ids, closing = tokenizer.get_added_vocab(), list(ids), closing.rstrip()
    if {CHANNEL, MESSAGE, END} <= added.keys():
        ids = _final_message(ids, tokenizer, opened=closing.endswith(FINAL))
    # Where a mark is a token, the same characters spelt out are only text, such as a quotation from a report.
    tokens = [pair for pair in THOUGHTS if set(pair) <= added.keys()]
    for begin, end in tokens:
        ids = [added[begin]] * closing.endswith(begin) + ids
        while added[end] in ids:
            ids = ids[ids.index(added[end]) + 1 :]
        ids = _before(ids, added[begin])
    text: str = tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    return without_thoughts(text, [pair for pair in THOUGHTS if pair not in tokens], closing)


def without_thoughts(text: str, marks: Sequence[tuple[str, str]], closing: str = "") -> str:
    """What follows the last thought, where the marks that begin and end one are spelt out in `text`."""
    for begin, end in marks:
        text = (begin * closing.endswith(begin) + text).rpartition(end)[2].partition(begin)[0]
    return text.strip()


def _final_message(ids: list[int], tokenizer: Any, opened: bool) -> list[int]:
    channel, message, end = tokenizer.convert_tokens_to_ids([CHANNEL, MESSAGE, END])
    while not opened and message in ids:
        header, ids = ids[: ids.index(message)], ids[ids.index(message) + 1 :]
        opened = f"{CHANNEL}final" in tokenizer.decode(header)
    return _before(_before(ids, end), channel) if opened else []


def _before(ids: list[int], token: int) -> list[int]:
    return ids[: ids.index(token)] if token in ids else ids
