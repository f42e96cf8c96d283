"""From each case's evidence to a server's draft."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from likecase.config.generators import Decoding
from likecase.config.servers import Connection, ServedModel
from likecase.config.strategies import Strategy
from likecase.core.errors import UserError
from likecase.core.hashing import require_content
from likecase.core.progress import Progress
from likecase.core.read_ahead import read_ahead
from likecase.generation.drafts import refuse_without_image
from likecase.generation.server.chat import Chat, Question
from likecase.generation.server.client import Server
from likecase.generation.server.screening import Answer, Screen, rough_tokens
from likecase.models.prompts import Prompt, build_prompt
from likecase.readers.images.load import load_image
from likecase.records import Draft, Evidence

# The API has no way to count tokens.
BYTES_PER_TOKEN = 4
# After the bracket that opens `<|im_end|>`, `<image>`, `</s>` or `[INST]`, which a server would read as one token.
INSIDE_CONTROL_TOKEN = re.compile(r"(?<=<)(?=[^\s\d<>][^\s<>]*>)|(?<=\[)(?=/?[A-Z_]{3,}\])")


def request_drafts(
    connection: Connection,
    served: ServedModel,
    evidence: Sequence[Evidence],
    strategy: Strategy,
    decoding: Decoding,
    *,
    batch_size: int,
    scratch: Path | None = None,
    first_model: Path | None = None,
) -> Iterator[list[Draft]]:
    """Yields the drafts that pass a `Screen`, in lists of up to `batch_size`, and lastly any empty ones."""
    if decoding.num_beams > 1:
        raise UserError("A server decodes greedily, so `decoding.num_beams` must be 1.")
    if not served.images:
        refuse_without_image(strategy)
    prompts = [_prompt(case, strategy, decoding.max_prompt_tokens) for case in evidence]
    progress = Progress("drafting", len(prompts))

    def images_of(prompt: Prompt) -> list[tuple[str, str]]:
        """The path and hash of each image to send, the key image first."""
        return prompt.given.hashed_images[: served.max_images] if served.images and strategy.image else []

    def answer(prompt: Prompt) -> Answer:
        question = Question(prompt.text, tuple(_data_url(*image, served.image_size) for image in images_of(prompt)))
        return Answer(prompt, question, chat.ask(question))

    ordered = _largest_first(prompts, [len(images_of(prompt)) for prompt in prompts])
    # Well ahead, so that one long draft does not leave the server idle.
    finishing: Any = read_ahead(answer, ordered, connection.concurrency, 4 * connection.concurrency)
    with closing(Server(connection)) as server, closing(finishing):
        server.require_model(served.model)
        chat = Chat(server, served, decoding.max_new_tokens)
        screen = Screen(chat, len(prompts), scratch, first_model)
        for left in range(len(prompts), 0, -batch_size):
            drafts = screen.passed(islice(finishing, batch_size))
            progress.advance(min(left, batch_size))
            if drafts:
                yield drafts
        if drafts := screen.kept_back():
            yield drafts


def _prompt(case: Evidence, strategy: Strategy, limit: int) -> Prompt:
    prompt = build_prompt(case, strategy, lambda text: list(text.encode()[::BYTES_PER_TOKEN]), limit)
    return replace(prompt, text=INSIDE_CONTROL_TOKEN.sub(" ", prompt.text))


def _largest_first(prompts: Sequence[Prompt], image_counts: Sequence[int]) -> list[Prompt]:
    """Moves the longest prompt with each number of images to the front, so that a server's limits show at once."""
    by_length = sorted(range(len(prompts)), key=lambda place: (rough_tokens(prompts[place].text), -place))
    first = {image_counts[place]: place for place in by_length}.values()
    return [prompts[place] for place in dict.fromkeys([*first, *range(len(prompts))])]


def _data_url(path: str, sha256: str, size: int) -> str:
    """The pixels alone, as a PNG: the file may be a DICOM, and its header may name the patient."""
    image = load_image(path, at_least=size)
    require_content(path, sha256)
    image.thumbnail((size, size), Image.Resampling.BICUBIC, reducing_gap=None)
    image, file = image.convert("RGB"), io.BytesIO()
    image.info.clear()
    image.save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
