"""The tokenisations for the metrics that count words. None needs Java."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from likecase.config.scoring import Tokenisation

# A stop, comma or colon between digits belongs to the number: 2.5, 1,000, 10:30.
PUNCTUATION = re.compile(r"([.,:;!?()\[\]{}\"“”*#])(?!(?<=\d[.,:])\d)")
FULL_STOPS = regex.compile(r"[\p{L}\p{N}\p{M}]+|(?<!\d)\.|\.(?!\d)")
WORDS = regex.compile(r"[\p{L}\p{N}\p{M}]+(?:(?:[-/']|(?<=\d)[.,:](?=\d))[\p{L}\p{N}\p{M}]+)*")
# One character of a script without spaces. Thai, Lao, Burmese and Khmer letters keep the marks that sit on them.
UNSPACED = regex.compile(r"((?=\p{L})[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Line_Break=SA}]\p{M}*)")
UNSPACED_LANGUAGES = frozenset({"zh", "ja", "th"})
WIDE_STOPS = str.maketrans("。、", ".,")


def tokenised(texts: Iterable[str], tokenisation: Tokenisation) -> list[str]:
    """Returns each text's tokens. A text without any letter or digit has none."""
    return ["" if is_empty(text) else tokenise(text, tokenisation) for text in texts]


@lru_cache(maxsize=2**16)
def tokenise(text: str, tokenisation: Tokenisation) -> str:
    """The text's tokens, with spaces between them, as pycocoevalcap takes them.

    Each character of an unspaced script is a token, as in sacreBLEU's `zh`. `whitespace` keeps a user's own segments.
    """
    if tokenisation == "whitespace":
        return " ".join(text.split())
    if text.isascii() or not UNSPACED.search(text):
        return _spaced_tokens(text, tokenisation)
    pieces = UNSPACED.split(unicodedata.normalize("NFKC", text).translate(WIDE_STOPS))
    pieces[::2] = [_spaced_tokens(piece, tokenisation) for piece in pieces[::2]]
    return " ".join(" ".join(pieces).split())


def _spaced_tokens(text: str, tokenisation: Tokenisation) -> str:
    folded = unicodedata.normalize("NFC", text.lower())
    if tokenisation != "punctuation":
        return " ".join((WORDS if tokenisation == "words" else FULL_STOPS).findall(folded))
    tokens = " ".join(PUNCTUATION.split(folded)).split()
    # pycocoevalcap's ROUGE-L splits at each single space, so tidying tokenised text would move others' scores.
    return text.strip() if tokens == text.split() else " ".join(tokens)


def is_empty(text: str) -> bool:
    """Whether the text lacks any letter or digit."""
    return not any(map(str.isalnum, text))
