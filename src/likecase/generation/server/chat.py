"""Asks a model in the fields that its server takes, and finds out what a refusal was for."""

import logging
import threading
from typing import Any, NamedTuple

from likecase.config.servers import ServedModel
from likecase.core.errors import UserError
from likecase.generation.server.client import GREETING, Refused, Server
from likecase.generation.server.replies import Completion

log = logging.getLogger(__name__)
Fields = dict[str, Any]
LIMITS = ("max_tokens", "max_completion_tokens")
DEFAULTS: Fields = ServedModel.model_fields["extra_body"].default
# The default fields are vLLM's. Ollama and llama.cpp ignore some of them, and take these to the same end.
EQUIVALENTS: dict[str, Fields] = {
    "chat_template_kwargs": {"reasoning_effort": "none"},
    "repetition_penalty": {"repeat_penalty": 1.0, "presence_penalty": 0, "frequency_penalty": 0},
}


class Question(NamedTuple):
    text: str
    images: tuple[str, ...] = ()
    """Each is a data URL."""

    @property
    def body(self) -> Fields:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in self.images]
        content = [*images, {"type": "text", "text": self.text}] if images else self.text
        return {"messages": [{"role": "user", "content": content}]}


class Chat:
    """Thread safe. Servers word their refusals in many ways, so the cause is found by trial and not from the words."""

    def __init__(self, server: Server, served: ServedModel, max_new_tokens: int) -> None:
        self.server, self.model, self.max_new_tokens = server, served.model, max_new_tokens
        self._dispensable: Fields = {}
        for name, value in DEFAULTS.items():
            if served.extra_body.get(name) == value:
                self._dispensable |= {name: value, **EQUIVALENTS[name]}
        self.was_asked_not_to_think = "reasoning_effort" in self._dispensable
        wanted = {LIMITS[0]: max_new_tokens, "temperature": 0, **self._dispensable, **served.extra_body}
        self._fields = {name: value for name, value in wanted.items() if value is not None} | {"model": self.model}
        self._lock, self._settled = threading.Lock(), False
        self._refused_field: str | None = None

    def ask(self, question: Question) -> Completion:
        fields = self._fields
        try:
            return self.server.complete(fields | question.body)
        except Refused as refused:
            with self._lock:
                if not (self._settled or refused.remedy):
                    self._settle_fields()
                    self._settled = True
            if self._fields == fields:
                raise self._explain(refused, question) from None
        return self.ask(question)

    def attempt(self, question: Question, tokens: int = 1) -> Completion | None:
        """A reply of at most so many tokens, or None if the question is refused."""
        limits = {name: tokens for name in LIMITS if name in self._fields}
        return self.server.attempt(self._fields | limits | question.body)

    def _settle_fields(self) -> None:
        """Tries the fields one by one on a greeting. Only the defaults may be left out, never the user's own."""

        def takes(fields: Fields) -> bool:
            return self.server.attempt(fields | Question(GREETING).body) is not None

        if takes(self._fields):
            return
        limit = self._fields.get(LIMITS[1], self._fields.get(LIMITS[0], self.max_new_tokens))
        kept = next(filter(takes, ({"model": self.model, name: limit} for name in LIMITS)), None)
        if kept is None:
            return
        for name, value in self._fields.items():
            if name in (*LIMITS, "model"):
                continue
            if takes(kept | {name: value}):
                kept[name] = value
            elif self._dispensable.get(name) != value:
                self._refused_field = name
                return
        if left_out := [name for name in self._fields if name not in kept and name not in LIMITS]:
            log.info("The server refuses the default fields %s, so they are left out.", ", ".join(left_out))
        self._fields = kept

    def _explain(self, refused: Refused, question: Question) -> UserError:
        count = len(question.images)
        if refused.remedy:
            remedy = refused.remedy
        elif name := self._refused_field:
            remedy = f"It does not take this `{name}`. Correct it in `extra_body`, or write `{name}: null` there."
        elif count > 1 and self.attempt(question._replace(images=question.images[:1])):
            remedy = (
                f"It takes one image, but not this study's {count}. Set `max_images: 1` to send the key image alone, "
                f"""or start vLLM with --limit-mm-per-prompt '{{"image": {count}}}'."""
            )
        elif count and self.attempt(Question(question.text)):
            remedy = (
                "It takes this prompt only without an image. Serve a model that sees (llama.cpp needs --mmproj), "
                "or set `images: false`."
            )
        else:
            remedy = "Mend the cause that its own log gives, and run the same command again."
        return UserError(f"{refused.problem} {remedy}", private=refused.private)
