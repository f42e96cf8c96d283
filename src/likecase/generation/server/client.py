"""Talks to one server and to nothing else, and keeps its key and its error messages out of the logs."""

import logging
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import openai
from pydantic import BaseModel, Field, ValidationError

from likecase.config.servers import Connection
from likecase.core.errors import UserError

log = logging.getLogger(__name__)
Reply = TypeVar("Reply", bound=BaseModel)
# The client would add others from the environment, such as the user's OpenAI account.
HEADERS_SENT = {"host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"}
BUSY = {408, 429, 502, 503, 504}
QUICK_RETRIES = 2
PAUSE_SECONDS = 2.0
MOST_CHARACTERS_QUOTED = 1000
# Any working model has an answer to this.
GREETING = {"messages": [{"role": "user", "content": "Say hello."}]}


class Message(BaseModel):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class Completion(BaseModel):
    model: str | None = None
    """In the server's own spelling, which may be a file's name or a dated version."""
    choices: list[Choice] = Field(min_length=1)

    @property
    def is_empty(self) -> bool:
        said = self.choices[0].message
        return not ((said.content or "").strip() or said.reasoning or said.reasoning_content)


class _Model(BaseModel):
    id: str


class _Models(BaseModel):
    data: list[_Model] | None


class _Aborted(Exception):
    """The server gave up part way through an answer, as vLLM does when it is stopped."""


class _Mute(Exception):
    """The server answers with nothing, whatever it is asked."""


class Server:
    """Thread safe."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self._key = connection, _read_key(connection.key_variable)
        self._deadline: float | None = None
        transport = openai.DefaultHttpxClient(
            follow_redirects=False,
            # A proxy would read plain requests, and carry those for this machine to another.
            trust_env=connection.url.startswith("https://") and not connection.is_loopback,
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.OpenAI(
            base_url=connection.url,
            api_key="unused",
            timeout=openai.Timeout(connection.timeout_seconds, connect=min(connection.timeout_seconds, 5)),
            max_retries=QUICK_RETRIES,
            http_client=transport,
        )

    def close(self) -> None:
        self._client.close()

    def require_model(self, model: str) -> None:
        """llama.cpp answers to any name with the model that it has, whose drafts would then bear the wrong name."""
        listed = self._patiently(lambda: self._read(self._client.get("/models", cast_to=str), _Models))
        names = [entry.id for entry in listed.data or []]
        if not {model, f"{model}:latest"} & set(names):
            served = self.quotable(", ".join(names)) or "no model"
            raise self.refusal(f"serves {served}, not {model}. Correct `model`, or start the server with that name.")

    def complete(self, request: dict[str, Any]) -> Completion:
        """An empty answer is returned only if it comes twice from a server that answers something else in between."""

        def post(body: dict[str, Any]) -> Completion:
            # As text, since the client checks nothing in a reply.
            reply = self._read(self._client.post("/chat/completions", body=body, cast_to=str), Completion)
            if reply.choices[0].finish_reason in ("abort", "error"):
                raise _Aborted
            return reply

        def ask() -> Completion:
            if not (reply := post(request)).is_empty:
                return reply
            if post(request | GREETING).is_empty:
                raise _Mute
            return post(request)

        return self._patiently(ask)

    def _patiently(self, ask: Callable[[], Reply]) -> Reply:
        """Outlasts a restart, which takes longer than the client's own retries."""
        while True:
            try:
                reply = ask()
            except openai.APIStatusError as error:
                if error.status_code not in BUSY:
                    raise self._explain(error.status_code, error.response.text) from None
                state = f"is busy or loading (status {error.status_code})"
            except openai.APITimeoutError:
                state = "does not answer within `timeout_seconds`"
            except (openai.APIConnectionError, _Aborted):
                state = "does not answer"
            except _Mute:
                state = "gives only empty answers"
            else:
                self._deadline = None
                return reply
            self._wait(state)

    def _wait(self, state: str) -> None:
        """All requests share one deadline, or each that was queued would wait in its turn."""
        deadline, seconds = self._deadline, self.connection.wait_seconds
        if deadline is None and seconds:
            deadline = self._deadline = time.monotonic() + seconds
            log.warning("The server at %s %s. Waiting up to %.0f s.", self.connection.url, state, seconds)
        if deadline is None or time.monotonic() >= deadline:
            raise self.refusal(f"{state}. Start it or correct `url`, and run the same command again.")
        time.sleep(PAUSE_SECONDS)

    def _read(self, text: str, reply: type[Reply]) -> Reply:
        try:
            return reply.model_validate_json(text)
        except ValidationError:
            raise self.refusal("does not answer as OpenAI's API does. Its `url` usually ends in /v1.") from None

    def _explain(self, status: int, said: str) -> UserError:
        if status in (401, 403):
            # Not quoted, since servers echo parts of a key.
            variable = self.connection.key_variable
            remedy = (
                f"Check the key in {variable}." if variable else "Name the variable that holds it in `key_variable`."
            )
            return self.refusal(f"wants a valid key (status {status}). {remedy}")
        if status < 400:
            return self.refusal(
                f"redirects (status {status}), which is never followed. Put the final address in `url`."
            )
        if status == 404:
            remedy = "Check `model`, and `url`, which usually ends in /v1."
        elif "context" in said.lower():
            remedy = "Give the server a longer context, or lower `max_prompt_tokens` or `max_new_tokens`."
        else:
            remedy = "Check that it takes the entry's `images` and `extra_body`."
        # It may echo the prompt.
        quoted = f'"{self.quotable(said)}"'
        return self.refusal(f"refused a request (status {status}): {quoted} {remedy}", quoted)

    def refusal(self, problem: str, *private: str) -> UserError:
        return UserError(f"The server at {self.connection.url} {problem}", private=private)

    def quotable(self, said: str) -> str:
        said = said.replace(self._key, "KEY") if self._key else said
        return "".join(filter(str.isprintable, " ".join(said.split())))[:MOST_CHARACTERS_QUOTED]

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - HEADERS_SENT:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        raise UserError(f"The environment variable {variable} holds no usable key. Export the server's key in it.")
    return key
