"""Tiled families and beam search, against each model's own processor and `generate` on one case at a time."""

import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image

from likecase.config.generators import Decoding
from likecase.config.load import built_in_strategy
from likecase.config.training import FineTuning
from likecase.core.errors import UserError
from likecase.generation import decode_padded
from likecase.generation.checkpoint import save_checkpoint
from likecase.generation.load import build_generator, load_generator
from likecase.models.families import ZERO_SHOT_ONLY
from likecase.records import Neighbour
from likecase.training.lora import add_lora
from tests.support.generator_zoo import as_spec, cases, drafts_of, spec_of
from tests.support.tiny_generators import tiny_chat

GREEDY, BEAMS = Decoding(max_new_tokens=8), Decoding(max_new_tokens=8, num_beams=3)
RAG = built_in_strategy("rag")
# A random model hardly ever ends by itself, and rows must end at different times.
EARLY_ENDS = set(range(20, 400, 29))


def reshaped(folder, sizes):
    for case, size in zip(cases(len(sizes)), sizes, strict=True):
        Image.open(case.image).resize(size).save(path := folder / f"{case.case_id}.png")
        yield case.model_copy(update={"image": str(path)})


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return list(reshaped(tmp_path_factory.mktemp("images"), [(48, 32), (32, 90), (64, 64), (20, 24), (150, 70)]))


def own_drafts(name, drafts, decoding, stops, images=True, model=None):
    folder = spec_of(name).weights.source
    processor = tf.AutoProcessor.from_pretrained(folder)
    tokenizer = getattr(processor, "tokenizer", processor)
    if name == "smolvlm":
        processor.image_processor.do_image_splitting = False
    auto = tf.AutoModelForCausalLM if processor is tokenizer else tf.AutoModelForImageTextToText
    model = model or auto.from_pretrained(folder)
    for draft in drafts:
        image = [{"type": "image", "image": Image.open(draft.image)}] * images
        content = draft.prompt if processor is tokenizer else [*image, {"type": "text", "text": draft.prompt}]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        row = model.generate(**inputs, max_new_tokens=8, num_beams=decoding.num_beams, eos_token_id=sorted(stops))[0]
        new = row[inputs["input_ids"].shape[1] :].tolist()
        ended = new[-1] in stops
        yield tokenizer.decode(new[: len(new) - ended], skip_special_tokens=True).strip(), not ended


def with_early_ends(name, checkpoint=None):
    generator = load_generator(spec_of(name), checkpoint, "cpu")
    generator.stop_tokens |= EARLY_ENDS
    return generator


def outcomes(drafts):
    return [(draft.text, draft.cut_off) for draft in drafts]


@pytest.mark.parametrize("name", ZERO_SHOT_ONLY)
def test_a_tiled_family_drafts_what_its_own_generate_does(name, mixed):
    generator = with_early_ends(name)
    for strategy, decoding in [("image-only", GREEDY), ("summarise", GREEDY), ("rag", BEAMS)]:
        drafts = drafts_of(generator, mixed, strategy, decoding, batch_size=3 * decoding.num_beams)
        expected = own_drafts(name, drafts, decoding, generator.stop_tokens, images=strategy != "summarise")
        assert outcomes(drafts) == list(expected)
        assert len(set(outcomes(drafts))) > 1


@pytest.mark.parametrize("name", ["llama", "mistral", "smolvlm", "gemma3", "llava"])
def test_beam_search_equals_transformers(name):
    generator = with_early_ends(name)
    drafts = drafts_of(generator, cases(5), "rag", BEAMS, batch_size=9)
    assert outcomes(drafts) == list(own_drafts(name, drafts, BEAMS, generator.stop_tokens))
    assert outcomes(drafts) != outcomes(drafts_of(generator, cases(5), "rag", GREEDY))


@pytest.mark.parametrize("name", ["composed", "llava-med", "gpt2"])
def test_one_beam_of_generate_is_greedy_decoding_and_more_ignore_their_batch(name):
    generator = build_generator(spec_of(name), "cpu")
    generator.stop_tokens |= EARLY_ENDS
    generator.model.generation_config.repetition_penalty = 0.1
    greedy = drafts_of(generator, cases(5), "rag", GREEDY)
    generator.greedy_by_generate = True
    assert drafts_of(generator, cases(5), "rag", GREEDY) == greedy
    assert drafts_of(generator, cases(5), "rag", BEAMS, 1) == drafts_of(generator, cases(5), "rag", BEAMS, 9) != greedy


@pytest.mark.parametrize("merged", [True, False])
def test_beam_search_uses_the_adapter(tmp_path, merged):
    from peft import PeftModel

    tuned = build_generator(spec_of("llava"), "cpu")
    adapted = add_lora(tuned.model, FineTuning(lora_rank=2))
    torch.manual_seed(0)
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    save_checkpoint(tuned, adapted, tmp_path)
    generator = with_early_ends("llava", tmp_path) if merged else tuned.eval()
    drafts = drafts_of(generator, cases(3), "rag", BEAMS, 9)
    model = PeftModel.from_pretrained(
        tf.AutoModelForImageTextToText.from_pretrained(tuned.model.name_or_path), tmp_path
    )
    assert outcomes(drafts) == list(own_drafts("llava", drafts, BEAMS, generator.stop_tokens, model=model))
    assert outcomes(drafts) != list(own_drafts("llava", drafts, BEAMS, generator.stop_tokens))


def test_longrope_beams_do_not_depend_on_their_batch(tmp_path):
    plain = load_generator(spec_of("phi3"), device="cpu")
    threshold = sorted(len(plain.prompt(case, RAG, BEAMS).ids) for case in cases(5))[2] + 3
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [8.0] * 4, "rope_theta": 1e4}
    entry = tiny_chat(tmp_path, "phi3", rope_parameters=rope, original_max_position_embeddings=threshold)
    generator = load_generator(as_spec(entry), device="cpu")
    assert drafts_of(generator, cases(5), "rag", BEAMS, 15) == drafts_of(generator, cases(5), "rag", BEAMS, 1)


@pytest.mark.parametrize("name", ["qwen2_5_vl", "internvl", "llava_next"])
@pytest.mark.parametrize("budget", [36, 60])
def test_images_and_prompts_keep_to_their_limits(tmp_path, name, budget):
    generator = load_generator(spec_of(name).model_copy(update={"max_image_tokens": budget}), device="cpu")
    sizes = [(400, 300), *map(tuple, np.random.default_rng(0).integers(30, 400, (5, 2)).tolist())]
    long = [Neighbour(case_id="other", score=1, text="The lungs are clear. " * 50)]
    given = [case.model_copy(update={"neighbours": long}) for case in reshaped(tmp_path, sizes)]
    decoding = Decoding(max_new_tokens=1, max_prompt_tokens=130)
    _, inputs = generator.batch(given, RAG, decoding, None)
    spent = (inputs["input_ids"] == generator.model.config.image_token_id).sum(1)
    assert budget / 2 < spent.max() <= budget
    assert all(124 < length <= 130 for length in inputs["attention_mask"].sum(1))
    assert all(draft.neighbour_words_cut for draft in drafts_of(generator, given, "rag", decoding))


def test_too_few_image_tokens_are_refused():
    with pytest.raises(UserError, match="needs 36 tokens"):
        load_generator(spec_of("llava_next").model_copy(update={"max_image_tokens": 35}))


@pytest.mark.parametrize("name", ["qwen3_vl", "internvl", "llava_next"])
def test_a_control_token_in_a_report_stays_text(name):
    generator = load_generator(spec_of(name), device="cpu")
    controls = list(generator.processor.tokenizer.get_added_vocab().items())
    spelt = [Neighbour(case_id="other", score=1, text=" ".join(text for text, _ in controls))]
    plain, odd = cases(1)[0], cases(1)[0].model_copy(update={"neighbours": spelt})
    first, second = (prompt.ids.tolist() for prompt in generator.batch([plain, odd], RAG, GREEDY, None)[0])
    assert [first.count(token) for _, token in controls] == [second.count(token) for _, token in controls]


def test_a_full_gpu_shrinks_the_batch_and_an_overflow_stops_the_job(monkeypatch):
    generator, generate = load_generator(spec_of("llama"), device="cpu"), decode_padded._generate
    expected = drafts_of(generator, cases(5), "rag", BEAMS, 15)

    def cramped(generator, inputs, decoding):
        if len(inputs["input_ids"]) > 2:
            raise torch.OutOfMemoryError
        return generate(generator, inputs, decoding)

    monkeypatch.setattr(decode_padded, "_generate", cramped)
    assert drafts_of(generator, cases(5), "rag", BEAMS, 15) == expected
    generator.model.model.norm.weight[0] = float("nan")
    with pytest.raises(UserError, match="not finite"):
        drafts_of(generator, cases(1), "rag", BEAMS)
