"""The parts of a server's replies that are read."""

from typing import Any

from pydantic import BaseModel, Field, field_validator


class Message(BaseModel):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    @field_validator("content", mode="before")
    @classmethod
    def _text_parts(cls, content: Any) -> Any:
        """Mistral's API answers with a list of parts, of which some are thoughts."""
        if isinstance(content, list) and all(isinstance(part, dict) for part in content):
            return "".join(str(part.get("text", "")) for part in content if part.get("type") == "text")
        return content


class Choice(BaseModel):
    message: Message
    finish_reason: str | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    """The tokens that the model read, which are fewer than were sent if the server cut the prompt."""
    completion_tokens_details: dict[str, Any] | None = None


class Completion(BaseModel):
    model: str | None = None
    """In the server's own spelling, which may be a file's name or a dated version."""
    choices: list[Choice] = Field(min_length=1)
    usage: Usage | None = None
    system_fingerprint: str | None = None

    @property
    def text(self) -> str:
        return self.choices[0].message.content or ""

    @property
    def prompt_tokens(self) -> int:
        """This is 0 if the server does not count them."""
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def is_empty(self) -> bool:
        """Whether the model wrote nothing at all, not even a thought that the server counts and keeps to itself."""
        said, counts = self.choices[0].message, (self.usage and self.usage.completion_tokens_details) or {}
        return not (self.text.strip() or said.reasoning or said.reasoning_content or counts.get("reasoning_tokens"))


class Model(BaseModel):
    id: str


class Models(BaseModel):
    data: list[Model] | None
