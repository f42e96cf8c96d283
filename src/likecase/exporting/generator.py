"""Exports a generator with its adapter and projector merged in, in transformers' own format where that has one."""

from pathlib import Path
from typing import Any

from PIL import Image
from transformers import AutoProcessor, GenerationConfig

from likecase.bundles.manifest import Entry
from likecase.config.generators import Decoding, GeneratorSpec, ImageTextGenerator, LlavaMedGenerator
from likecase.core.errors import UserError
from likecase.drafting.replay import Replay
from likecase.exporting.frozen import export_entry
from likecase.exporting.llava_med import as_llava
from likecase.generation.chat import IMAGE
from likecase.generation.checkpoint import load_checkpoint, save_checkpoint
from likecase.generation.generator import Generator
from likecase.generation.kinds.image_text import FAMILIES
from likecase.generation.load import build_generator
from likecase.generation.tiled import TiledGenerator
from likecase.models.strict_loading import load_part
from likecase.models.weights import locate

# At the top of the bundle, a composed generator's language model would load in transformers and ignore the image.
LANGUAGE_MODEL = "language-model"


def export_generator(job: Replay, out: Path) -> Entry:
    """Writes the model of a job that drafted, and returns the entry that loads it from the bundle."""
    spec = job.setting("generator", GeneratorSpec)
    # A CPU computes in float32, in which the adapter is merged. Less precision would round much of it away.
    generator = build_generator(spec, "cpu")
    if checkpoint := job.parent_if_any("checkpoint"):
        load_checkpoint(generator, checkpoint)
    entry: Entry = {"kind": spec.kind, "weights": {"source": "."}, "precision": spec.precision}
    model, processor = generator.model, generator.text_chat.tokenizer
    if spec.kind == "composed":
        save_checkpoint(generator, None, out)
        # A paired encoder's heads come after the tokens that the projector reads.
        role, tower = "generator.tower", job.settings["generator"]["tower"]
        role, tower = (f"{role}.vision", tower["vision"]) if "vision" in tower else (role, tower)
        entry |= {"tower": export_entry(job, role, tower, out), "grid": spec.grid}
        entry["weights"] = {"source": f"./{LANGUAGE_MODEL}"}
    elif isinstance(spec, LlavaMedGenerator):
        model, processor = as_llava(generator, spec)
        entry["kind"] = "image-text"
    elif isinstance(spec, ImageTextGenerator):
        processor = _processor(generator, spec)
        entry["max_image_tokens"] = spec.max_image_tokens

    decoding, folder = job.setting("decoding", Decoding), out / entry["weights"]["source"]
    # A published model's own config may sample, or penalise repeats. The workflow does neither.
    model.generation_config = GenerationConfig(
        max_new_tokens=decoding.max_new_tokens,
        num_beams=decoding.num_beams,
        do_sample=False,
        eos_token_id=sorted(generator.stop_tokens),
        pad_token_id=generator.text_chat.end_token,
    )
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    if entry["kind"] == "image-text" and generator.vision:
        _check_prompt(generator, load_part(AutoProcessor, folder), model.config.image_token_id)
    return entry


def _processor(generator: Generator, spec: ImageTextGenerator) -> Any:
    """The model's processor, set to cut an image into no more tiles than the workflow does."""
    if isinstance(generator, TiledGenerator):
        return generator.processor
    processor = load_part(AutoProcessor, locate(spec.weights))
    parts = FAMILIES[generator.model.config.model_type](generator.model.model, processor)
    for name, value in parts.options.items():
        setattr(processor.image_processor, name, value)
    return processor


def _check_prompt(generator: Generator, processor: Any, image_token: int) -> None:
    """Refuses a processor that would give the model other tokens than the workflow did."""
    prompt = "Write the report.\nKeep it short."
    content = [{"type": "image", "image": Image.new("RGB", (96, 64))}, {"type": "text", "text": prompt}]
    (theirs,) = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=True
    )
    ours = generator.image_chat.encode_prompt(prompt) if generator.image_chat else []
    if list(theirs) != [image_token if token == IMAGE else token for token in ours]:
        raise UserError(
            "In transformers, this model's processor would turn a prompt into other tokens than the workflow used, so "
            "it was not exported. Check that its chat template and its processor's config are the published ones."
        )
