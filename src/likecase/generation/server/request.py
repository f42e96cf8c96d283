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
from likecase.generation.drafts import as_draft, refuse_without_image
from likecase.generation.server.client import Completion, Server
from likecase.generation.server.screening import Screen
from likecase.generation.thoughts import FINAL, THOUGHTS, without_thoughts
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
    """Yields the drafts that pass a `Screen` in order, in lists of up to `batch_size`, and lastly any empty ones."""
    if decoding.num_beams > 1:
        raise UserError("A server decodes greedily, so `decoding.num_beams` must be 1.")
    if not served.images:
        refuse_without_image(strategy)
    prompts = [_prompt(case, strategy, decoding.max_prompt_tokens) for case in evidence]
    progress = Progress("drafting", len(prompts))
    request = {**served.extra_body, "model": served.model, "max_tokens": decoding.max_new_tokens, "temperature": 0}

    def draft(prompt: Prompt) -> tuple[Draft, Completion]:
        content: Any = prompt.text
        if served.images and strategy.image:
            image = {"type": "image_url", "image_url": {"url": _data_url(prompt.given, served.image_size)}}
            content = [image, {"type": "text", "text": prompt.text}]
        reply = server.complete(request | {"messages": [{"role": "user", "content": content}]})
        choice = reply.choices[0]
        text = without_thoughts(choice.message.content or "", [*THOUGHTS, ("<|channel|>", FINAL)])
        return as_draft(prompt, text, cut_off=choice.finish_reason in ("length", "content_filter")), reply

    # Well ahead, so that one long draft does not leave the server idle.
    finishing: Any = read_ahead(draft, prompts, connection.concurrency, 4 * connection.concurrency)
    with closing(Server(connection)) as server, closing(finishing):
        server.require_model(served.model)
        screen = Screen(server, served.model, len(prompts), scratch, first_model)
        while answers := list(islice(finishing, batch_size)):
            progress.advance(len(answers))
            if drafts := screen.passed(answers):
                yield drafts
        if drafts := screen.kept_back():
            yield drafts


def _prompt(case: Evidence, strategy: Strategy, limit: int) -> Prompt:
    prompt = build_prompt(case, strategy, lambda text: list(text.encode()[::BYTES_PER_TOKEN]), limit)
    return replace(prompt, text=INSIDE_CONTROL_TOKEN.sub(" ", prompt.text))


def _data_url(case: Evidence, size: int) -> str:
    """The pixels alone, as a PNG: the file may be a DICOM, and its header may name the patient."""
    image = load_image(case.image, at_least=size)
    require_content(case.image, case.image_hash)
    image.thumbnail((size, size), Image.Resampling.BICUBIC, reducing_gap=None)
    image, file = image.convert("RGB"), io.BytesIO()
    image.info.clear()
    image.save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
