"""The tiny generators by name, each built once for a whole test run."""

import atexit
import shutil
import tempfile
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from likecase.config.generators import GeneratorSpec
from likecase.config.load import built_in_strategy
from likecase.generation.generate import generate_drafts
from tests.support import tiny_generators as tiny

BUILDERS = {
    "llama": tiny.tiny_chat,
    "mistral": partial(tiny.tiny_chat, architecture="mistral", sliding_window=20),
    "phi3": partial(tiny.tiny_chat, architecture="phi3"),
    "qwen3": partial(tiny.tiny_chat, architecture="qwen3", head_dim=8),
    "gpt2": partial(tiny.tiny_chat, architecture="gpt2"),
    "smolvlm": tiny.tiny_smolvlm,
    "gemma3": tiny.tiny_gemma3,
    "llava": tiny.tiny_llava,
    "llava_next": partial(tiny.tiny_llava, tiled=True),
    **{name: partial(tiny.tiny_qwen_vl, family=name) for name in ("qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe")},
    "internvl": tiny.tiny_internvl,
    "llava-med": tiny.tiny_llava_med,
    "composed": tiny.tiny_composed,
}
as_spec = TypeAdapter(GeneratorSpec).validate_python


@cache
def spec_of(name):
    return as_spec(BUILDERS[name](_home() / name))


@cache
def cases(count):
    return tiny.made_up_evidence(_home() / f"images{count}", count)


def drafts_of(generator, evidence, strategy, decoding, batch_size=3, **options):
    """In the order of `evidence`."""
    batches = generate_drafts(
        generator, evidence, built_in_strategy(strategy), decoding, batch_size=batch_size, **options
    )
    order = [case.case_id for case in evidence]
    return sorted((draft for batch in batches for draft in batch), key=lambda draft: order.index(draft.case_id))


@cache
def _home():
    folder = tempfile.mkdtemp(prefix="likecase-generators-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
