"""Text to tokens and back, inside a model's chat template."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from likecase.core.errors import UserError
from likecase.generation.thoughts import FINAL, answer_in

IMAGE = -1
"""Stands in a sequence of token ids wherever one of the image's vectors goes."""
PICTURE, PROMPT, REPORT = "LikecasePicture", "LikecasePrompt", "LikecaseReport"


@dataclass(frozen=True)
class Template:
    """One exchange: `start`, `opening`, the image, `lead`, the prompt, `closing`, then `gap`, the report, `ending`."""

    opening: str
    lead: str
    closing: str
    gap: str
    ending: str
    start: tuple[int, ...] = ()
    placeholder: str = ""
    """The tokenizer's own image token. Without one, the text on each side of the image is tokenised by itself."""


def read_template(tokenizer: Any, content: Any, render: Callable[..., str] | None = None) -> Template:
    """Finds the template's parts by rendering `content`, which holds PROMPT, so no user's text meets Jinja."""
    if render is None and not tokenizer.chat_template:
        start = tuple(token for token in tokenizer("")["input_ids"] if token == tokenizer.bos_token_id)
        return Template("", content.partition(PROMPT)[0], "\n", "", tokenizer.eos_token, start)
    render = render or partial(tokenizer.apply_chat_template, enable_thinking=False)
    question = {"role": "user", "content": content}
    answer = {
        "role": "assistant",
        "content": REPORT if isinstance(content, str) else [{"type": "text", "text": REPORT}],
    }
    asked = render([question], tokenize=False, add_generation_prompt=True)
    before, _, after = render([question, answer], tokenize=False).partition(REPORT)
    lead, found, closing = asked.partition(PROMPT)
    if not found:
        raise UserError(f"The chat template of {tokenizer.name_or_path} leaves out the user's text. Mend the template.")
    end = _markers(tokenizer).search(after)
    ending = after[: end.end()] if end else tokenizer.eos_token
    gap = before[len(asked) :] if before.startswith(asked) else ""
    # gpt-oss has no switch for thinking, but skips it when the prompt opens the final channel.
    return Template("", lead, closing + gap, "", ending) if gap == FINAL else Template("", lead, closing, gap, ending)


def around_image(template: Template, mark: str, before: str = "", after: str = "") -> Template:
    """Puts the image, between two texts, in the place of `mark`."""
    opening, found, lead = template.lead.partition(mark)
    if not found:
        raise UserError(f"The model's chat template puts no {mark} before the user's text. Mend the template.")
    return replace(template, opening=opening + before, lead=after + lead)


class Chat:
    def __init__(self, tokenizer: Any, template: Template, image_tokens: int = 0) -> None:
        added = tokenizer.get_added_vocab()
        # Without its files, transformers builds a tokenizer of control tokens alone, and says nothing.
        if len(tokenizer) <= len(added):
            raise UserError(
                f"The tokenizer of {tokenizer.name_or_path} has no vocabulary. Copy the model's folder whole."
            )
        self.tokenizer, self.template, self.image_tokens = tokenizer, template, image_tokens
        self.markers = _markers(tokenizer)
        self.end_token = self._tokenise([template.ending])[-1]

    def encode_prompt(self, prompt: str, image: Sequence[int] = ()) -> list[int]:
        parts = self.template
        if not self.image_tokens:
            return [*parts.start, *self._within(parts.opening + parts.lead, prompt, parts.closing)]
        rest = self._within(parts.placeholder + parts.lead, prompt, parts.closing)
        image = image or [IMAGE] * self.image_tokens
        return [*parts.start, *self._tokenise([parts.opening]), *image, *rest[bool(parts.placeholder) :]]

    def encode_report(self, report: str) -> list[int]:
        """The report and its end token, as they follow a prompt."""
        parts = self.template
        # A sentencepiece tokenizer splits the start of a text differently from its middle.
        context = self._tokenise([parts.closing])
        ids = self._within(parts.closing + parts.gap, report.strip(), parts.ending)
        if ids[: len(context)] == context:
            return ids[len(context) :]
        return self._within(parts.gap, report.strip(), parts.ending)

    def decode(self, ids: Sequence[int]) -> str:
        """The answer without any thinking. A thought that never ends leaves no answer."""
        return answer_in(ids, self.tokenizer, self.template.closing)

    def _within(self, before: str, text: str, after: str) -> list[int]:
        """The tokens of the three joined. A control token spelt out in `text` is split in two, and so stays text."""
        pieces, start = [], 0
        while found := self.markers.search(text, start):
            pieces.append(text[start : found.start() + 1])
            start = found.start() + 1
        pieces.append(text[start:] + after)
        return self._tokenise([before + pieces[0], *pieces[1:]])

    def _tokenise(self, pieces: Iterable[str]) -> list[int]:
        encode = self.tokenizer.encode
        return [token for piece in pieces for token in encode(piece, add_special_tokens=False, verbose=False)]


def _markers(tokenizer: Any) -> re.Pattern[str]:
    """Matches any control token. Some, such as Qwen's `<think>`, are not flagged as special."""
    added = tokenizer.added_tokens_decoder.values()
    names = [token.content for token in added if token.special or token.content.startswith(("<", "["))]
    return re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")
