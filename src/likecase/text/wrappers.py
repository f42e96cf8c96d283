"""What other tools leave around a text: a printed list, an echoed prompt, and start and end marks."""

import ast
import os
import re
import warnings
from collections.abc import Sequence

# "<unk>" is not among these, since it stands for a word.
_MARK = re.compile(
    r" ?(?:\b(?:start|end)_?seq\b|</?(?:s|start|end|[bse]os|pad|image|answer|end_of_(?:turn|utterance|text))>"
    r"|\[(?:cls|sep|pad|[bse]os|start|end)\]|<[|\uff5c][\w\u2581]{1,30}[|\uff5c]>|```(?:\w+(?=\r?\n))?) ?",
    re.IGNORECASE,
)
# Chat templates open the model's turn with one of these.
_MODELS_TURN = re.compile(
    r"\[/INST\]|<\|im_start\|>assistant|<start_of_turn>model|assistant<\|end_header_id\|>|### (?:Response|Assistant):"
    r"|<[|\uff5c][Aa]ssistant[|\uff5c]>|\A(?i:assistant)(?::|\r?\n)"
)
# Decoding may leave only the names of the roles. A report can name an assistant too, so a user must have spoken first.
_USERS_TURN = re.compile(r"\b(?:USER|User|Human):|^user\r?$", re.MULTILINE)
_MODELS_ROLE = re.compile(r"\b(?:ASSISTANT|Assistant):|(?:assistant|^model)\r?$", re.MULTILINE)
_INSTRUCTION = re.compile(
    r"(?:^|(?<=[.?:] ))(?:(?:(?:please )?(?:describe|write|generate|provide|analy[sz]e|interpret)|you are an?) "
    r"[^.?:\n]{1,300}[.?:]|what [^.?:\n]{1,300}\?)(?:\s*(?:answer|a|response|report):)?",
    re.IGNORECASE | re.MULTILINE,
)


def printed_list(text: str) -> list[str] | None:
    """The strings of a Python list or tuple that was saved as it prints, or None if the text is none."""
    if not re.fullmatch(r"""[\[(]\s*['"].*['"],?\s*[\])]""", text, re.DOTALL):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # a warning of an odd escape would quote the text
            items = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return list(items) if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items) else None


def without_marks(text: str) -> str:
    """The text without a tokenizer's start, end and padding marks, and without Markdown's code fences."""
    # Few texts have any, and looking for these is many times quicker than the pattern.
    may_have_one = "<" in text or "[" in text or "`" in text or "seq" in text.lower()
    return (_MARK.sub(" ", text) if may_have_one else text).strip()


def without_prompt(text: str, prompt: str = "") -> str:
    """The model's last turn in a chat, or what follows `prompt` if the text opens with it."""
    turns = list(_MODELS_TURN.finditer(text))
    if user := _USERS_TURN.search(text):
        turns += _MODELS_ROLE.finditer(text, user.end())
    if turns:
        return text[max(turn.end() for turn in turns) :].strip()
    plain, asked = without_marks(text), without_marks(prompt)
    return plain.removeprefix(asked).strip() if asked and plain.startswith(asked) else text


def shared_instruction(texts: Sequence[str]) -> str:
    """The instruction or question with which every text opens. Reports may share a first sentence, which is none."""
    opening = os.path.commonprefix([without_marks(text) for text in texts if text])  # noqa: RUF071
    return opening[: max((match.end() for match in _INSTRUCTION.finditer(opening)), default=0)]
