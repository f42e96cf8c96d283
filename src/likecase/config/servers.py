"""A generator behind an OpenAI-compatible server, such as vLLM, llama.cpp or Ollama."""

import re
from ipaddress import ip_address
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from likecase.config.base import Address, Settings, optional

# Narrower than the standard, so that the client cannot read another host in an address than this does.
URL = re.compile(r"https?://(?P<host>[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(:(?P<port>[0-9]{1,5}))?(/[A-Za-z0-9._~/-]*)?")


class Connection(Settings):
    """How a server is reached. None of it changes a draft, so it enters no recipe."""

    url: Address
    """Such as `http://127.0.0.1:8000/v1`.

    `localhost` or a loopback address, unless `allow_remote` is set.
    """
    allow_remote: bool = False
    """Lets prompts and images, which are patients' data, leave this machine."""
    key_variable: str | None = None
    """The environment variable with the key. No other key is sent.

    Not even `OPENAI_API_KEY`.
    """
    ca_file: str | None = None
    """For https, the full path of a PEM file with the certificate of your site's own authority."""
    concurrency: PositiveInt = 8
    """The most requests at a time, for each job.

    It is halved whenever llama.cpp's shared context is full.
    """
    timeout_seconds: PositiveFloat = 600
    """For one answer."""
    wait_seconds: NonNegativeFloat = 300
    """How long to retry a server that is down, busy or loading."""

    @property
    def is_loopback(self) -> bool:
        """Decided from the address as it is written. No name is looked up."""
        host = URL.fullmatch(self.url)["host"].strip("[]")  # type: ignore[index]
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host.lower() == "localhost"

    @field_validator("url")
    @classmethod
    def _is_plain_address(cls, url: str) -> str:
        if not (parts := URL.fullmatch(url)) or int(parts["port"] or 0) >= 2**16:
            raise ValueError("it should be an address such as http://127.0.0.1:8000/v1.")
        return url

    @field_validator("key_variable")
    @classmethod
    def _is_not_the_key(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("it should be the name of an environment variable, such as VLLM_KEY, and not the key.")
        return name

    @model_validator(mode="after")
    def _stays_on_this_machine(self) -> Self:
        if not (self.is_loopback or self.allow_remote):
            raise ValueError(
                f"{self.url} may be another machine, and prompts hold patients' reports. For this machine, write "
                "127.0.0.1 or localhost. If the data may go there, set `allow_remote: true`."
            )
        return self


class ServedModel(Settings):
    """What a server is asked for."""

    model: str = Field(min_length=1)
    """A name that the server lists."""
    images: bool = False
    """Whether the model sees images.

    Each is sent as a PNG, without its file's header.
    """
    image_size: PositiveInt = 896
    """The most pixels on an image's longer side."""
    max_images: PositiveInt | None = optional()
    """The most images of a study to send, the key image first. By default, all."""
    extra_body: dict[str, JsonValue] = {"chat_template_kwargs": {"enable_thinking": False}, "repetition_penalty": 1.0}
    """More fields for each request. They override ours, and `null` leaves one out.

    The default makes a server decode as a job does. Its fields are also sent under other servers' names for them, and
    are left out where they are refused.
    """


class ServerGenerator(Connection, ServedModel):
    """A model behind an OpenAI-compatible server."""

    kind: Literal["server"] = "server"

    @property
    def sees_images(self) -> bool:
        return self.images

    @property
    def trainable(self) -> bool:
        return False

    @property
    def connection(self) -> dict[str, Any]:
        return self.model_dump(include=set(Connection.model_fields))

    @property
    def served(self) -> dict[str, Any]:
        return self.model_dump(include=set(ServedModel.model_fields))
