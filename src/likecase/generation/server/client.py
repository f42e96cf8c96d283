"""Talks to one server and to nothing else, and keeps its key and its error messages out of the logs."""

import logging
import os
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

import openai
from pydantic import BaseModel, ValidationError

from likecase.config.servers import Connection
from likecase.core.errors import UserError
from likecase.generation.server.certificates import lasting_problem, trusting
from likecase.generation.server.replies import Completion, Models
from likecase.generation.server.throttle import Throttle

log = logging.getLogger(__name__)
Reply = TypeVar("Reply", bound=BaseModel)
# The client would add others from the environment, such as the user's OpenAI account.
HEADERS_SENT = {"host", "accept", "accept-encoding", "content-length", "content-type", "user-agent"}
BUSY = {408, 429, 502, 503, 504}
QUICK_RETRIES = 2
PAUSE_SECONDS = 2.0
MOST_CHARACTERS_QUOTED = 1000
# Any working model has an answer to this.
GREETING = "Say hello."
TOO_LONG = re.compile(r"context[ _](size|length|window)|maximum model length", re.IGNORECASE)
# llama.cpp says this to every request in hand when the context that they share is full.
CROWDED = "context size has been exceeded"
LONGER_CONTEXT = (
    "Start the server with a longer context (Ollama's OLLAMA_CONTEXT_LENGTH, llama.cpp's --ctx-size, vLLM's "
    "--max-model-len), or lower `max_prompt_tokens` or `max_new_tokens` under `decoding`."
)
OWN_CONTEXT = "Start llama.cpp with --parallel 1, so that requests take turns, or with a larger --ctx-size."


class Refused(UserError):
    """The server refuses a request for what it holds. `remedy` is empty unless the reply itself shows the cause."""

    def __init__(self, problem: str, quoted: str, remedy: str) -> None:
        # The quotation may echo the prompt.
        super().__init__(f"{problem} {remedy}".strip(), private=[quoted])
        self.problem, self.remedy = problem, remedy


class _Aborted(Exception):
    """The server gave up part way through an answer, as vLLM does when it is stopped."""


class _Mute(Exception):
    """The server answers with nothing, whatever it is asked."""


class Server:
    """Thread safe."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self._key = connection, _read_key(connection.key_variable)
        self._deadline: float | None = None
        self._throttle, self._has_answered = Throttle(connection.concurrency), False
        transport = openai.DefaultHttpxClient(
            verify=trusting(connection.ca_file) if connection.ca_file else True,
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
        listed = self._patiently(lambda: self._read(self._client.get("/models", cast_to=str), Models))
        names = [entry.id for entry in listed.data or []]
        if not {model, f"{model}:latest"} & set(names):
            served = self.quotable(", ".join(names)) or "no model"
            raise self.refusal(f"serves {served}, not {model}. Correct `model`, or start the server with that name.")

    def complete(self, request: dict[str, Any]) -> Completion:
        """An empty answer is returned only if it comes twice from a server that answers something else in between."""

        def ask() -> Completion:
            if not (reply := self._post(request)).is_empty:
                return reply
            if self._post(request | {"messages": [{"role": "user", "content": GREETING}]}).is_empty:
                raise _Mute
            return self._post(request)

        return self._patiently(ask)

    def attempt(self, request: dict[str, Any]) -> Completion | None:
        """The reply, however empty, or None if the request is refused for what it holds."""
        try:
            return self._patiently(lambda: self._post(request))
        except Refused:
            return None

    def _post(self, body: dict[str, Any]) -> Completion:
        """Sends half as many requests at a time whenever those in hand do not fit in the server together."""
        while True:
            with self._throttle.turn() as limit:
                try:
                    # As text, since the client checks nothing in a reply.
                    text = self._client.post("/chat/completions", body=body, cast_to=str)
                    break
                except openai.APIStatusError as error:
                    if limit == 1 or CROWDED not in error.response.text.lower():
                        raise
                    if self._throttle.lower(limit // 2):
                        log.warning("The server's context is full. Sending at most %d at a time.", limit // 2)
        reply = self._read(text, Completion)
        if reply.choices[0].finish_reason in ("abort", "error"):
            raise _Aborted
        self._has_answered = True
        return reply

    def _patiently(self, ask: Callable[[], Reply]) -> Reply:
        """Outlasts a restart, which takes longer than the client's own retries."""
        while True:
            try:
                reply = ask()
            except openai.APIStatusError as error:
                if error.status_code in BUSY:
                    state = f"is busy or loading (status {error.status_code})"
                    remedy = "Wait until it is ready, raise `wait_seconds` or lower `concurrency`"
                elif CROWDED in error.response.text.lower() and self._has_answered:
                    state, remedy = "has its context filled by other jobs' requests", OWN_CONTEXT.removesuffix(".")
                else:
                    raise self._explain(error.status_code, error.response.text) from None
            except openai.APITimeoutError:
                state = "does not answer within `timeout_seconds`"
                remedy = "Raise that or lower `concurrency` if it is slow, or else correct `url`"
            except (openai.APIConnectionError, _Aborted) as error:
                if problem := lasting_problem(error):
                    raise self.refusal(problem) from None
                state, remedy = "does not answer", "Start it or correct `url`"
            except _Mute:
                state, remedy = "gives only empty answers", "Check its log and its chat template, restart it"
            else:
                self._deadline = None
                return reply
            self._wait(state, remedy)

    def _wait(self, state: str, remedy: str) -> None:
        """All requests share one deadline, or each that was queued would wait in its turn."""
        deadline, seconds = self._deadline, self.connection.wait_seconds
        if deadline is None and seconds:
            deadline = self._deadline = time.monotonic() + seconds
            log.warning("The server at %s %s. Waiting up to %.0f s.", self.connection.url, state, seconds)
        if deadline is None or time.monotonic() >= deadline:
            raise self.refusal(f"{state}. {remedy}, and run the same command again.")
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
        elif status == 413:
            remedy = "Lower `image_size`, or have the server's proxy take larger requests."
        elif CROWDED in said.lower():
            remedy = OWN_CONTEXT
        else:
            remedy = LONGER_CONTEXT if TOO_LONG.search(said) else ""
        quoted = f'"{self.quotable(said)}"'
        return Refused(str(self.refusal(f"refused a request (status {status}): {quoted}")), quoted, remedy)

    def refusal(self, problem: str) -> UserError:
        return UserError(f"The server at {self.connection.url} {problem}")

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
