from copy import deepcopy
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likecase.config.load import built_in_strategy
from likecase.generation.chat import IMAGE, PROMPT, Chat, read_template
from likecase.generation.load import build_generator
from tests.support.generator_zoo import spec_of


@cache
def chat_of(name):
    return build_generator(spec_of(name), "cpu").chat(built_in_strategy("rag"))


@pytest.mark.parametrize("name", ["qwen3", "smolvlm", "gemma3", "llava", "llava-med", "composed"])
@given(data=st.data())
def test_control_tokens_in_a_users_text_stay_text(name, data):
    chat = chat_of(name)
    controls = chat.tokenizer.get_added_vocab()
    text = "".join(data.draw(st.lists(st.sampled_from([*sorted(controls), "<image>", "<", "|", "a", "{{ 1 }}"]))))

    def reserved(ids):
        return [token for token in ids if token == IMAGE or token in controls.values()]

    assert reserved(chat.encode_prompt(text)) == reserved(chat.encode_prompt("plain"))
    assert reserved(chat.encode_report(text)) == [chat.end_token]
    # Sentencepiece starts each piece with a space.
    assert chat.decode(chat.encode_report(text)[:-1]).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("name", ["llama", "phi3"])
def test_prompt_and_report_together_are_the_templates_conversation(name):
    chat = chat_of(name)
    messages = [{"role": "user", "content": "Describe it."}, {"role": "assistant", "content": "The lungs are clear."}]
    whole = chat.tokenizer.apply_chat_template(messages)["input_ids"]
    assert chat.encode_prompt("Describe it.") + chat.encode_report("The lungs are clear.") == whole[:-1]
    assert chat.tokenizer.decode(whole[-2:]) == "<|im_end|>\n"


@pytest.mark.parametrize(
    ("name", "target"), [("smolvlm", " Clear.<end_of_utterance>"), ("gemma3", "Clear.<end_of_turn>")]
)
def test_a_report_ends_with_the_turn(name, target):
    assert chat_of(name).tokenizer.decode(chat_of(name).encode_report("Clear.")) == target


def test_qwen_is_told_not_to_think():
    chat = chat_of("qwen3")
    assert chat.tokenizer.decode(chat.encode_prompt("Go")).endswith("assistant\n<think>\n\n</think>\n\n")


@pytest.mark.parametrize(
    ("name", "output", "answer"),
    [
        ("qwen3", "<think>perhaps</think>\n\nClear.", "Clear."),
        ("qwen3", "perhaps</think>Clear.", "Clear."),
        ("qwen3", "<think>perhaps, and on and on", ""),
        ("gemma3", "<unused94>thought\nperhaps<unused95>Clear.", "Clear."),
    ],
)
def test_thinking_never_reaches_the_draft(name, output, answer):
    chat = chat_of(name)
    assert chat.decode(chat.tokenizer.encode(output, add_special_tokens=False)) == answer


def test_a_thought_that_the_template_opens_is_no_answer_either():
    tokenizer = chat_of("qwen3").tokenizer
    chat = Chat(tokenizer, replace(chat_of("qwen3").template, closing="assistant\n<think>\n"))
    assert [chat.decode(tokenizer.encode(text)) for text in ("perhaps", "perhaps</think>Clear.")] == ["", "Clear."]


@pytest.mark.parametrize(
    ("closing", "output", "answer"),
    [
        ("\n", "<think>perhaps</think>\n\nClear.", "Clear."),
        ("\n", "<think>perhaps, and on and on", ""),
        ("<think>\n", "perhaps</think>Clear.", "Clear."),
        ("<think>\n", "perhaps", ""),
    ],
)
def test_thinking_is_removed_where_its_marks_are_plain_text(closing, output, answer):
    tokenizer = chat_of("smolvlm").tokenizer
    assert "<think>" not in tokenizer.get_added_vocab()
    chat = Chat(tokenizer, replace(chat_of("smolvlm").template, closing=closing))
    assert chat.decode(tokenizer.encode(output, add_special_tokens=False)) == answer


def test_only_the_final_channel_of_gpt_oss_is_the_draft():
    tokenizer = deepcopy(chat_of("llama").tokenizer)
    tokenizer.add_tokens([f"<|{name}|>" for name in ("start", "channel", "message", "end", "return")], True)
    tokenizer.chat_template = (
        "{% for m in messages %}<|start|>{{ m.role }}{{ '<|channel|>final' if m.role == 'assistant' }}<|message|>"
        "{{ m.content }}{{ '<|return|>' if m.role == 'assistant' else '<|end|>' }}{% endfor %}"
        "{{ '<|start|>assistant' if add_generation_prompt }}"
    )
    chat = Chat(tokenizer, read_template(tokenizer, PROMPT))
    assert tokenizer.decode(chat.encode_prompt("Go")).endswith("assistant<|channel|>final<|message|>")
    assert tokenizer.decode(chat.encode_report("Clear.")) == "Clear.<|return|>"
    thought, turn = "<|channel|>analysis<|message|>A final look.", "<|end|><|start|>assistant"
    assert chat.decode(tokenizer.encode(f"Clear.{turn}{thought}")) == "Clear."
    free = Chat(tokenizer, replace(chat.template, closing=turn))
    outputs = thought, f"{thought}{turn}<|channel|>final<|message|>Clear."
    assert [free.decode(tokenizer.encode(output)) for output in outputs] == ["", "Clear."]
