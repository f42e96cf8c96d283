"""Decides which of a server's replies may be stored."""

import logging
import math
import re
import secrets
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from likecase.core.files import read_json, write_json
from likecase.generation.drafts import as_draft
from likecase.generation.server.chat import Chat, Question
from likecase.generation.server.client import GREETING, LONGER_CONTEXT
from likecase.generation.server.replies import Completion
from likecase.generation.thoughts import FINAL, THOUGHTS, without_thoughts
from likecase.models.prompts import Prompt
from likecase.records import Draft

log = logging.getLogger(__name__)
FILE = "cases.json"
MOST_EMPTY_SHARE = 0.1
# So many empty drafts, if they are over this share of the replies so far, show that the job will not keep to that.
EARLY_EMPTY, EARLY_EMPTY_SHARE = 8, 0.25
TOKENS_FOR_A_GREETING = 512


class Answer(NamedTuple):
    prompt: Prompt
    question: Question
    reply: Completion


def rough_tokens(text: str) -> int:
    """A measure that ranks prompts much as a tokenizer would, in which a digit or a sign counts as a word does."""
    return len(re.findall(r"[A-Za-z]{1,8}|\S", text))


class Screen:
    """Holds all replies to the model that gave the first and to whole prompts, and keeps empty drafts until the end.

    The file `first_model` keeps that model's name for other jobs. One that resumes finds its size in `scratch`.
    """

    def __init__(self, chat: Chat, cases: int, scratch: Path | None, first_model: Path | None) -> None:
        self._chat, self._server = chat, chat.server
        self._files = {"cases": scratch and scratch / FILE, "model": first_model}
        stored = {key: read_json(file) for key, file in self._files.items() if file and file.exists()}
        self._job: dict[str, Any] = {"cases": cases} | stored
        self._answered = self._job["cases"] - cases
        self._empty: list[Draft] = []
        self._only_thoughts = 0
        self._is_ollama = False
        # For each number of images, the most tokens and the lowest density of a prompt that proved to be whole.
        self._whole: dict[int, tuple[int, float]] = {}

    def passed(self, answers: Iterable[Answer]) -> list[Draft]:
        """The drafts to store now. Each reply is judged as it comes, so a fault stops the job within the batch."""
        drafts = []
        for answer in answers:
            self._answered += 1
            self._require_first_model(answer.reply)
            self._require_whole_prompt(answer)
            self._note_penalty(answer.reply)
            if (draft := self._draft(answer)).text:
                drafts.append(draft)
            else:
                self._keep_back(draft, answer.reply)
        # Some servers repeat the name that was asked for, so only their list of models tells of a restart.
        self._server.require_model(self._chat.model)
        for key, file in self._files.items() if drafts else ():
            if file and not file.exists():
                write_json(file, self._job[key])
        return drafts

    def kept_back(self) -> list[Draft]:
        """The empty drafts. Once every case is answered, these few are known to be the model's own failures."""
        if self._empty:
            log.warning("The model wrote nothing for %d of %d cases.", len(self._empty), self._job["cases"])
        return self._empty

    def _require_first_model(self, reply: Completion) -> None:
        if reply.model != (first := self._job.setdefault("model", reply.model)):
            now, before = (self._server.quotable(name or "no named model") for name in (reply.model, first))
            raise self._server.refusal(
                f"now answers as {now}, and its first draft came from {before}. Start that model again, "
                "or rename the generator's entry to draft all cases anew."
            )

    def _require_whole_prompt(self, answer: Answer) -> None:
        """Sends the prompt again with a word more for each token of a draft, and expects the count to grow as much.

        Ollama cuts a prompt to its context or to half of it. So a cut prompt has more tokens than any whole one, or
        fewer for its length, and only a prompt that sets such a record is tried. A server that refuses cuts nothing.
        """
        question, read, room = answer.question, answer.reply.prompt_tokens, self._chat.max_new_tokens
        density = read / max(rough_tokens(question.text), 1)
        most, lowest = self._whole.get(len(question.images), (0, math.inf))
        if not read or (read <= most and density >= lowest):
            return
        # The first word is new each time, since some servers leave a prefix that they have cached out of the count.
        longer = self._chat.attempt(question._replace(text=f"{secrets.token_hex(4)}{' word' * room} {question.text}"))
        if longer and 0 < longer.prompt_tokens < read + room:
            raise self._server.refusal(
                f"cuts prompts without saying so, and has no room for a case's prompt and a draft of {room} tokens. "
                f"{LONGER_CONTEXT}"
            )
        self._whole[len(question.images)] = max(most, read), min(lowest, density)

    def _note_penalty(self, reply: Completion) -> None:
        if reply.system_fingerprint == "fp_ollama" and not self._is_ollama:
            self._is_ollama = True
            log.warning(
                "No request can turn off Ollama's repetition penalty, which changes drafts that copy their neighbours. "
                "See that the model's Modelfile has `PARAMETER repeat_penalty 1`."
            )

    def _draft(self, answer: Answer) -> Draft:
        cut_off = answer.reply.choices[0].finish_reason in ("length", "content_filter")
        text = without_thoughts(answer.reply.text, [*THOUGHTS, ("<|channel|>", FINAL)])
        if cut_off and text and text == answer.reply.text.strip() and self._starts_in_a_thought:
            text = ""
        return as_draft(answer.prompt, text, cut_off)

    @cached_property
    def _starts_in_a_thought(self) -> bool:
        """Whether the chat template opens a thought, so that one cut off has no mark and looks like a draft."""
        reply = self._chat.attempt(Question(GREETING), TOKENS_FOR_A_GREETING)
        return reply is not None and any(end in reply.text and begin not in reply.text for begin, end in THOUGHTS)

    def _keep_back(self, draft: Draft, reply: Completion) -> None:
        self._empty.append(draft)
        self._only_thoughts += draft.cut_off and not reply.is_empty
        empty, cases = len(self._empty), self._job["cases"]
        hopeless = empty >= EARLY_EMPTY and empty > EARLY_EMPTY_SHARE * self._answered
        if not (hopeless or empty == cases or empty > max(1, MOST_EMPTY_SHARE * cases)):
            return
        if 2 * self._only_thoughts < empty:
            remedy = "Check its log and its chat template, or reword the prompt, and run the same command again."
        else:
            remedy = "The model spends all its tokens on thinking. Raise `decoding.max_new_tokens` to some thousands"
            if self._chat.was_asked_not_to_think:
                remedy += ", or serve another model: this one thinks even when it is asked not to."
            else:
                remedy += (
                    ", or ask it not to think, with `chat_template_kwargs: {enable_thinking: false}` in `extra_body`."
                )
        raise self._server.refusal(
            f"gave an empty answer for {empty} of {self._answered} cases so far, too many to be chance. {remedy}"
        )
